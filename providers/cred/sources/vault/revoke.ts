import { AcbError, reasonOf } from '../../../../src/base/errors.ts';
import type { VaultClient } from './client.ts';
import type { Connection } from './connection.ts';
import { isDeadToken, succeeded } from './reply.ts';

/** What a session must take back, as plain data. It is secret. */
export interface Revocation {
  readonly connection: Connection;
  readonly token: string;
  /** Revoking a token also revokes its leases. */
  readonly revokesToken: boolean;
  readonly leaseIds: readonly string[];
}

export async function revoke(client: VaultClient, revocation: Revocation, signal: AbortSignal): Promise<void> {
  try {
    await (revocation.revokesToken ? revokeToken : revokeLeases)(client, revocation.leaseIds, signal);
  } catch (error) {
    const what = revocation.revokesToken ? 'the token that acb made' : 'a lease';
    throw new AcbError('VAULT_NOT_REVOKED', `${what} stays valid until it expires: ${reasonOf(error)}`, {
      hint: error instanceof AcbError ? error.extras.hint : undefined,
    });
  }
}

async function revokeToken(client: VaultClient, leaseIds: readonly string[], signal: AbortSignal): Promise<void> {
  const reply = await client.write('auth/token/revoke-self', {}, { signal });
  if (succeeded(reply) || isDeadToken(reply)) return;
  await revokeLeases(client, leaseIds, signal).catch(() => {});
  throw denied('auth/token/revoke-self');
}

async function revokeLeases(client: VaultClient, leaseIds: readonly string[], signal: AbortSignal): Promise<void> {
  const revoked = await Promise.all(leaseIds.map((id) => revokeLease(client, id, signal)));
  if (revoked.includes(false)) throw denied('sys/leases/revoke');
}

async function revokeLease(client: VaultClient, id: string, signal: AbortSignal): Promise<boolean> {
  const reply = await client.write(`sys/leases/revoke/${id}`, {}, { signal });
  if (succeeded(reply) || isDeadToken(reply)) return true;
  // The default policy cannot revoke a lease, but it can renew one for a single second.
  return succeeded(await client.write('sys/leases/renew', { lease_id: id, increment: 1 }, { signal }));
}

function denied(path: string): AcbError {
  return new AcbError('VAULT_DENIED', 'its policy does not let acb revoke it', { hint: `Grant "update" on ${path}.` });
}
