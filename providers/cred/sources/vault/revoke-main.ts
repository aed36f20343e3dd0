// What exec's guard runs when acb has been killed: it takes back the token and leases that it reads from stdin.
import { json } from 'node:stream/consumers';
import { VaultClient } from './client.ts';
import { type Revocation, revoke } from './revoke.ts';

// Nobody is left to tell of a failure.
main().catch(() => {});

async function main(): Promise<void> {
  const revocation = (await json(process.stdin)) as Revocation;
  const signal = AbortSignal.timeout(revocation.connection.timeoutMs);
  const client = new VaultClient(revocation.connection, signal);
  client.useToken(revocation.token);
  await revoke(client, revocation, signal).finally(() => client.transport.close());
}
