import type { Manifest } from '../src/manifest/types.ts';
import type { Health } from '../src/parity/provider.ts';
import { shellLine } from '../src/shell.ts';

/** A probe's answer when the program or address to try may be a stranger's. */
export function notTried(what: string, { path }: Manifest): Health {
  return {
    state: 'unknown',
    detail: `${what} was not tried: a manifest found only in the working directory names it`,
    fix: `If you trust that file, run \`${shellLine(['acb', 'doctor', '-m', path])}\`.`,
  };
}
