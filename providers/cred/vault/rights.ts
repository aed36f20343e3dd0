import { setImmediate as nextTurn } from 'node:timers/promises';
import { notVault } from './faults.ts';
import { isDeadToken, type Table, tableAt } from './reply.ts';
import type { Session } from './session.ts';

export type May = (right: 'read' | 'list', path: string) => boolean;

/** Past this many paths, the look-ups that follow would outlast doctor's deadline on one connection to a far Vault. */
const MANY_PATHS = 60;
const WIDE = 8;

/** Asks Vault what the token may do. All questions of one turn of the event loop go in one request. */
export class Rights {
  #batch: { readonly paths: Set<string>; readonly answer: Promise<Table | undefined> } | undefined;

  constructor(readonly session: Session) {}

  /** Undefined when the token may not ask. */
  async on(paths: readonly string[]): Promise<May | undefined> {
    if (!this.#batch) {
      const collected = new Set<string>();
      this.#batch = { paths: collected, answer: nextTurn().then(() => this.#ask([...collected])) };
    }
    for (const path of paths) this.#batch.paths.add(path);
    const answer = await this.#batch.answer;
    if (!answer) return undefined;
    return (right, path) => {
      const granted = answer[path];
      return Array.isArray(granted) && (granted.includes(right) || granted.includes('root'));
    };
  }

  async #ask(paths: string[]): Promise<Table | undefined> {
    this.#batch = undefined;
    const { client } = this.session;
    const reply = await client.write('sys/capabilities-self', { paths });
    if (isDeadToken(reply)) throw this.session.deadToken();
    if (reply.status === 403) return undefined;
    const answer = reply.status === 200 ? tableAt(reply.body, 'data') : undefined;
    if (!answer) throw notVault(client.address, reply.status);
    if (paths.length > MANY_PATHS) client.transport.width = WIDE;
    return answer;
  }
}
