import { cpSync, existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { NPM_CACHE } from '../../scripts/steps/npm-cache.js';
import { ROOT } from '../support/home.js';

/**
 * A copy of the checkout as git would give it, beside the home. Building rewrites dist/, which other tests are
 * running, so whatever builds does it in a copy. With `installed`, the copy borrows this checkout's dependencies.
 */
export async function copyCheckout(home, { installed = false } = {}) {
  const copy = join(home.base, 'checkout');
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const { stdout } = await execa('git', listing, { cwd: ROOT });
  const files = stdout.split('\0').filter((file) => file && existsSync(join(ROOT, file)));
  for (const file of files) cpSync(join(ROOT, file), join(copy, file));
  if (installed) symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  return copy;
}

/** Runs the real npm in the home, offline, on the cache that `npm test` filled. */
export async function runNpm(home, args, { cwd, env } = {}) {
  // The cache is keyed by the registry's address, which the developer's own settings may change.
  const { stdout: registry } = await execa('npm', ['config', 'get', 'registry'], { cwd: ROOT });
  const settings = {
    npm_config_registry: registry,
    npm_config_cache: NPM_CACHE,
    npm_config_offline: 'true',
    npm_config_logs_max: '0',
    npm_config_update_notifier: 'false',
  };
  return home.run('npm', args, { cwd: cwd ?? home.cwd, env: { PATH: process.env.PATH, ...settings, ...env } });
}

export const EXEC_OUTPUT = '[acb:API_TOKEN] has 41 characters';
