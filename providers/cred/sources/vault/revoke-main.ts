// What exec's guard runs when acb has been killed: it revokes the estate that it reads from stdin.
import { json } from 'node:stream/consumers';
import { VaultClient } from './client.ts';
import { type Estate, revoke } from './revoke.ts';

// Nobody is left to tell of a failure.
main().catch(() => {});

async function main(): Promise<void> {
  const estate = (await json(process.stdin)) as Estate;
  const signal = AbortSignal.timeout(estate.connection.timeoutMs);
  const client = new VaultClient(estate.connection, signal);
  client.useToken(estate.token);
  await revoke(client, estate, signal).finally(() => client.transport.close());
}
