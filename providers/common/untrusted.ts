import type { Health, Origin } from '../../src/api/index.ts';
import { shellLine } from '../../src/base/shell.ts';

/** A probe's answer when the program or address to try may be a stranger's. */
export function notTried(what: string, { path }: Origin): Health {
  return {
    state: 'unknown',
    detail: `${what} was not tried: a manifest found only in the working directory names it`,
    fix: `If you trust that file, run \`${shellLine(['acb', 'doctor', '-m', path])}\`.`,
  };
}
