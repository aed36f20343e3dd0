import { dirname, join } from 'node:path';
import { exists } from '../src/files.ts';
import type { Host } from '../src/host.ts';

/** The repository that holds the working directory, else that directory itself. */
export function projectRoot(host: Host): string {
  return projectFolders(host)[0] ?? host.cwd;
}

/** The folders from the repository's root down to the working directory, in which harnesses look for project files. */
export function projectFolders(host: Host): string[] {
  const folders: string[] = [];
  for (let folder = host.cwd; folder !== folders[0]; folder = dirname(folder)) {
    folders.unshift(folder);
    if (exists(join(folder, '.git'))) return folders;
  }
  return [host.cwd];
}
