import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { announce, installedVersion, must, npm, ROOT, readJson } from './run.js';

/** Takes a bare checkout to a built one. Dependencies that already match the lockfile are left alone. */
export function installAndBuild() {
  const stale = stalePackage();
  if (stale) install(stale);
  must([process.execPath, 'scripts/build.js']);
}

function stalePackage() {
  const { packages } = readJson(join(ROOT, 'package-lock.json'));
  return Object.keys(packages).find(
    (path) => path && !packages[path].optional && installedVersion(join(ROOT, path)) !== packages[path].version,
  );
}

function install(stale) {
  if (lstatSync(join(ROOT, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink()) {
    throw new Error(`${stale} does not match the lockfile, and node_modules is a link. Run npm ci where it points.`);
  }
  announce('Installing dependencies');
  // `npm install --global <git URL>` and `npm pack --dry-run` hand their own flags down to this install.
  const here = ['--global=false', '--location=project', '--dry-run=false', '--prefix', ROOT];
  must(npm('ci', '--include=dev', '--ignore-scripts', ...here));
}
