// Starts one of acb's programs. Finding and compiling some fifty files cost more than all the rest of an exec, so the
// build puts the chunks that are needed together into packs, and V8's compiled form of each is kept beside it.
import { readFileSync } from 'node:fs';
import { cachePath, compile } from './pack.ts';
import { start } from './start.ts';

declare const ACB_MAIN: string;

start(ACB_MAIN, (pack) => compile(`${pack}.cjs`, readCache(pack)));

function readCache(pack: string): Buffer | undefined {
  try {
    return readFileSync(cachePath(pack));
  } catch {
    return undefined;
  }
}
