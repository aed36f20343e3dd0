// node-vault's own renewal stops for good at the first failure, so one blip would end a long command's credential.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { AcbError, reasonOf } from '../../../src/errors.ts';
import type { CallOptions, VaultClient } from './client.ts';
import { isDeadToken, succeeded, type Table, tableAt } from './reply.ts';
import { LONGEST_TIMER_MS } from './settings.ts';

/** Short enough for doctor to end within its 10 s when Vault hangs after the login. */
const RELEASE_LIMIT_MS = 2000;

/** What a session has made in Vault: renewed while it is needed, and revoked at the end. */
export class Leases {
  readonly #held: Table[] = [];
  readonly #released = new AbortController();
  #token: Table | undefined;

  constructor(readonly client: VaultClient) {
    setMaxListeners(0, this.#released.signal);
  }

  /** Takes charge of a token that acb made. A user's own token is neither renewed nor revoked. */
  ownToken(auth: Table): void {
    this.#token = auth;
  }

  /** Takes charge of the lease in a reply's body, if it has one. */
  hold(lease: Table): void {
    const { lease_id } = lease;
    if (!lease_id) return;
    // A lease ends with the token that made it.
    if (this.#held.length === 0 && this.#token) void this.#renew(this.#token, 'auth/token/renew-self', {});
    this.#held.push(lease);
    void this.#renew(lease, 'sys/leases/renew', { lease_id });
  }

  async release(): Promise<void> {
    this.#released.abort();
    // A batch token cannot be revoked. Revoking any other also revokes its leases.
    const revocable = this.#token !== undefined && this.#token.token_type !== 'batch';
    if (!revocable && this.#held.length === 0) return;
    const options = { signal: AbortSignal.timeout(RELEASE_LIMIT_MS) };
    try {
      if (revocable) await this.#revokeToken(options);
      else await this.#revokeLeases(options);
    } catch (error) {
      const what = revocable ? 'the token that acb made' : 'a lease';
      throw new AcbError('VAULT_NOT_REVOKED', `${what} stays valid until it expires: ${reasonOf(error)}`, {
        hint: error instanceof AcbError ? error.extras.hint : undefined,
      });
    }
  }

  async #renew(first: Table, path: string, data: object): Promise<void> {
    const { signal } = this.#released;
    let grant: Table | undefined = first;
    while (grant?.renewable === true && Number(grant.lease_duration) > 0) {
      // The first try is at a third of the term, which leaves time for two more.
      const wait = Math.min((Number(grant.lease_duration) * 1000) / 3, LONGEST_TIMER_MS);
      if (!(await sleep(wait, true, { signal, ref: false }).catch(() => false))) return;
      const reply = await this.client.write(path, data, { signal }).catch(() => undefined);
      if (reply) grant = succeeded(reply) ? (tableAt(reply.body, 'auth') ?? reply.body) : undefined;
      else grant = { ...grant, lease_duration: Math.max(Number(grant.lease_duration) / 2, 1) };
    }
  }

  async #revokeToken(options: CallOptions): Promise<void> {
    const reply = await this.client.write('auth/token/revoke-self', {}, options);
    if (succeeded(reply) || isDeadToken(reply)) return;
    await this.#revokeLeases(options).catch(() => {});
    throw denied('auth/token/revoke-self');
  }

  async #revokeLeases(options: CallOptions): Promise<void> {
    const revoked = await Promise.all(this.#held.map((lease) => this.#revokeLease(lease, options)));
    if (revoked.includes(false)) throw denied('sys/leases/revoke');
  }

  async #revokeLease({ lease_id }: Table, options: CallOptions): Promise<boolean> {
    const reply = await this.client.write(`sys/leases/revoke/${lease_id}`, {}, options);
    if (succeeded(reply) || isDeadToken(reply)) return true;
    // The default policy cannot revoke a lease, but it can renew one for a single second.
    return succeeded(await this.client.write('sys/leases/renew', { lease_id, increment: 1 }, options));
  }
}

function denied(path: string): AcbError {
  return new AcbError('VAULT_DENIED', 'its policy does not let acb revoke it', { hint: `Grant "update" on ${path}.` });
}
