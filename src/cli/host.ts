import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { realPath } from '../base/files.ts';
import type { Host } from '../base/host.ts';
import { findProgram } from '../base/programs.ts';

declare const ACB_VERSION: string;

export function readHost(): Host {
  const host: Host = {
    // Not a copy: on Windows, only the original looks names up without regard to case.
    env: process.env,
    home: homedir(),
    cwd: workingDirectory(),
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

function workingDirectory(): string {
  try {
    return process.cwd();
  } catch {
    // The folder was deleted under the shell.
    return homedir();
  }
}

/** A system link to this Node, such as Homebrew's, outlives the versioned folder that it points into. */
function lastingNode(host: Host): string {
  const links = ['/opt/homebrew/bin/node', '/usr/local/bin/node', '/usr/bin/node'];
  return links.find((link) => findProgram(host, link) && realPath(link) === process.execPath) ?? process.execPath;
}
