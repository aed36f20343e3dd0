import { basename, dirname, isAbsolute, join } from 'node:path';
import { exists, realPath } from '../base/files.ts';
import type { Host } from '../base/host.ts';
import { findProgram, programCandidates } from '../base/programs.ts';

export function isSameCommand(
  host: Host,
  [word = '', ...args]: readonly string[],
  trusted: readonly string[],
): boolean {
  const [path = '', ...trustedArgs] = trusted;
  if (args.length !== trustedArgs.length || args.some((arg, index) => arg !== trustedArgs[index])) return false;
  if (word === path) return true;
  // One Windows path has many spellings: either slash, any case, no ending.
  if (host.platform === 'win32') {
    const [one, other] = [word, path].map((each) => inRealFolder(findProgram(host, each) ?? each).toLowerCase());
    return one === other;
  }
  const found = isAbsolute(word) ? undefined : (findProgram(host, word) ?? programCandidates(host, word).find(exists));
  return found !== undefined && inRealFolder(found) === inRealFolder(path);
}

/** /bin and /usr/bin are often one folder. The file's own name stays: some programs act by the name they are given. */
function inRealFolder(path: string): string {
  return join(realPath(dirname(path)), basename(path));
}
