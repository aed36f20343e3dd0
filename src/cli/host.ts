import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { attempt } from '../base/errors.ts';
import { realPath } from '../base/files.ts';
import type { Host } from '../base/host.ts';
import { findProgram } from '../base/programs.ts';

declare const ACB_VERSION: string;

export function readHost(): Host {
  const host: Host = {
    // Not a copy: on Windows, only the original looks names up without regard to case.
    env: process.env,
    home: homedir(),
    // The folder may have been deleted under the shell.
    cwd: attempt(() => process.cwd()) ?? homedir(),
    platform: process.platform,
    isRoot: process.getuid?.() === 0,
    get node() {
      return lastingNode(host);
    },
    entry: realPath(resolve(process.argv[1] ?? '')),
    version: ACB_VERSION,
    now: () => new Date(),
  };
  return host;
}

/** A system link to this Node, such as Homebrew's, outlives the versioned folder that it points into. */
function lastingNode(host: Host): string {
  const links = ['/opt/homebrew/bin/node', '/usr/local/bin/node', '/usr/bin/node'];
  return links.find((link) => findProgram(host, link) && realPath(link) === process.execPath) ?? process.execPath;
}
