import { basename, dirname, isAbsolute, join } from 'node:path';
import type { Capability, ExecSpec } from '../api/index.ts';
import { AcbError } from '../base/errors.ts';
import { exists, realPath } from '../base/files.ts';
import type { Host } from '../base/host.ts';
import { findProgram, programCandidates } from '../base/programs.ts';
import { shellLine } from '../base/shell.ts';

/** The command that satisfies every capability; undefined when the caller gave none and no capability has one. */
export function chooseCommand(
  host: Host,
  parts: readonly { capability: Capability; spec: ExecSpec }[],
  given: readonly string[],
) {
  const [own, ...others] = parts.flatMap(({ spec }) => (spec.command ? [spec.command] : []));
  if (own && others.some((other) => shellLine(other) !== shellLine(own))) {
    throw new AcbError('EXEC_ERROR', 'these capabilities each have a command of their own', {
      hint: 'Run them one at a time, or give one command after --.',
    });
  }
  const declared = parts.find(({ spec }) => spec.standsFor)?.spec.standsFor;
  let argv = own ?? (given.length > 0 ? given : undefined);
  for (const { capability, spec } of parts) {
    if (!spec.trustedArgv || (declared && isSameCommand(host, declared, spec.trustedArgv))) continue;
    // The refused words are not shown: a shell may have expanded a secret into them.
    if (argv && !isSameCommand(host, argv, spec.trustedArgv)) {
      throw new AcbError('EXEC_ERROR', `${capability.id} may run only the command in its trusted_argv`, {
        hint: `Run: ${shellLine(['acb', 'exec', capability.id, '--', ...spec.trustedArgv])}`,
      });
    }
    argv = spec.trustedArgv;
  }
  return argv;
}

function isSameCommand(host: Host, [word = '', ...args]: readonly string[], trusted: readonly string[]): boolean {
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
