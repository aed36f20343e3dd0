// What every script shares. These run before anything is installed, so they use only Node's own modules.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = resolve(fileURLToPath(new URL('../..', import.meta.url)));
export const PARTS = join(ROOT, '.parts');
export const ACB = [process.execPath, join(ROOT, 'dist/acb.cjs')];

/** Runs a program to its end and gives its exit status. */
export function run([program, ...args], options) {
  const { status, error } = spawnSync(program, args, { cwd: ROOT, stdio: 'inherit', ...options });
  if (error) throw new Error(`${program} did not start (${error.code})`);
  return status ?? 1;
}

/** Runs a preparing step, which must succeed. Its output goes to stderr, since stdout belongs to what comes after. */
export function must(argv, options) {
  const status = run(argv, { stdio: ['ignore', 2, 2], ...options });
  if (status !== 0) throw new Error(`\`${argv.join(' ')}\` failed with status ${status}`);
}

/** Under an npm script this is the same npm, started through Node: Windows cannot start npm.cmd without a shell. */
export function npm(...args) {
  const cli = process.env.npm_execpath;
  return cli?.endsWith('npm-cli.js') ? [process.execPath, cli, ...args] : ['npm', ...args];
}

/** Looks in the sbin folders too: Debian leaves them off an ordinary user's PATH. */
export function which(program) {
  return [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin', '/sbin']
    .map((folder) => resolve(folder, program))
    .find(existsSync);
}

export const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));

export function installedVersion(folder) {
  const file = join(folder, 'package.json');
  return existsSync(file) ? readJson(file).version : undefined;
}

export const announce = (text) => console.error(`==> ${text}`);
