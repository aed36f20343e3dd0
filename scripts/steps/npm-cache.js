import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { announce, must, npm, PARTS, ROOT } from './run.js';

export const NPM_CACHE = join(PARTS, 'npm-cache');

/** Fills a cache with all that an install of the package asks the registry for, so that it can be tested offline. */
export function fillNpmCache() {
  const lockHash = createHash('sha256')
    .update(readFileSync(join(ROOT, 'package-lock.json')))
    .digest('hex');
  const stamp = join(NPM_CACHE, `filled-${lockHash}`);
  if (existsSync(stamp)) return;
  announce('Filling the cache for the package tests');
  const folder = mkdtempSync(join(tmpdir(), 'acb-cache-'));
  const flags = ['--cache', NPM_CACHE, '--prefix', folder, '--ignore-scripts'];
  try {
    for (const file of ['package.json', 'package-lock.json']) copyFileSync(join(ROOT, file), join(folder, file));
    // A git install first builds from the lockfile; then, like any install, it resolves the dependencies afresh.
    must(npm('ci', '--include=dev', ...flags));
    const { devDependencies: _, ...asInstalled } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    for (const path of ['node_modules', 'package-lock.json']) rmSync(join(folder, path), { recursive: true });
    writeFileSync(join(folder, 'package.json'), JSON.stringify(asInstalled));
    must(npm('install', ...flags));
    writeFileSync(stamp, '');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
