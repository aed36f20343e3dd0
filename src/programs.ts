import { accessSync, constants } from 'node:fs';
import { delimiter, extname, resolve } from 'node:path';
import { isFile } from './files.ts';
import type { Host } from './host.ts';

/** The file that a command's first word would run, found as a shell finds it. */
export function findProgram(host: Host, word: string): string | undefined {
  return programCandidates(host, word).find(isRunnable);
}

/** Every path that a command's first word could mean, in the order a shell tries them. */
export function programCandidates(host: Host, word: string): string[] {
  const windows = host.platform === 'win32';
  const hasFolder = word.includes('/') || (windows && word.includes('\\'));
  const folders = hasFolder
    ? ['']
    : (host.env.PATH ?? (windows ? '' : '/usr/bin:/bin')).split(delimiter).filter(Boolean);
  const endings = windows ? windowsEndings(host, word) : [''];
  return folders.flatMap((folder) => endings.map((ending) => resolve(host.cwd, folder, word + ending)));
}

export function isRunnable(path: string): boolean {
  if (!isFile(path)) return false;
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function windowsEndings(host: Host, word: string): string[] {
  const endings = (host.env.PATHEXT || '.COM;.EXE;.BAT;.CMD').toLowerCase().split(';').filter(Boolean);
  return endings.includes(extname(word).toLowerCase()) ? [''] : endings;
}
