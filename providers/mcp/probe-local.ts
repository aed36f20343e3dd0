import { basename, isAbsolute, resolve } from 'node:path';
import type { Health, Host } from '../../src/api/index.ts';
import { exists } from '../../src/base/files.ts';
import { bareProgram, installerFor } from '../common/package-runners.ts';
import type { Request } from '../packages/command.ts';
import { type Owner, requireInstall } from '../packages/store.ts';

const INTERPRETER = /^(node|bun|tsx|python[\d.]*|ruby|perl|php|(ba|z|da)?sh)$/;
const SCRIPT = /^[^-].*\.([cm]?[jt]s|py|rb|pl|php|sh)$/;
const FULL_PATH = 'Give its full path in `command`, or set `cwd`; there is no shell, so ~ is not expanded.';

export function probePackage(owner: Owner, request: Request, host: Host): Health {
  const { label, unbuilt } = requireInstall(owner, request, host);
  const scripts = unbuilt.length > 0 ? `, without the install script of ${unbuilt.join(', ')}` : '';
  return { state: 'ok', detail: `${label} is installed${scripts}; not proved: that it starts (doctor --live tries)` };
}

/** Starts nothing. That the program exists is one of exec's own checks, which doctor has already made. */
export function probeLocal(argv: readonly string[], host: Host, cwd?: string): Health {
  const [program = '', first = ''] = argv;
  const [name = ''] = bareProgram(argv);
  const installer = installerFor(argv);
  if (installer) {
    return {
      state: 'broken',
      detail: `the server is fetched at every launch (by ${name}), so it fails with no network and may change unseen`,
      fix: `Install it once with \`${installer} PACKAGE\`, and put the installed program in \`command\`.`,
    };
  }
  const script = INTERPRETER.test(name) && SCRIPT.test(first) ? first : undefined;
  if (script && !exists(resolve(cwd ?? host.cwd, script))) {
    return { state: 'broken', detail: `the server's script ${script} does not exist`, fix: FULL_PATH };
  }
  const relative = [basename(program) === program ? undefined : program, script].find((p) => p && !isAbsolute(p));
  if (relative && !cwd) {
    const detail = `${relative} is a relative path, so what runs depends on the folder that the harness starts in`;
    return { state: 'unknown', detail, fix: FULL_PATH };
  }
  return { state: 'ok', detail: `${script ?? program} exists; not proved: that it starts (doctor --live tries)` };
}
