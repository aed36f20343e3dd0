import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { Host } from '../../src/api/index.ts';
import { wrapError } from '../../src/base/errors.ts';
import { localAppData, pathFromVariable, xdgFolder } from '../../src/base/places.ts';

/** Where Playwright keeps the browsers that it downloads. */
export function browserCache(host: Host, playwrightCore: string): string {
  if (host.env.PLAYWRIGHT_BROWSERS_PATH === '0') return join(playwrightCore, '.local-browsers');
  return pathFromVariable(host, 'PLAYWRIGHT_BROWSERS_PATH') ?? join(cacheRoot(host), 'ms-playwright');
}

/** Snapshots and unnamed screenshots of a browser that outlives one call. */
export function outputFolder(host: Host): string {
  return join(cacheRoot(host), 'acb', 'browser');
}

/** A new private folder. Its name is short, because Chromium puts a socket below it. */
export function makeScratch(host: Host): string {
  const root = ['TMPDIR', 'TEMP', 'TMP'].map((name) => pathFromVariable(host, name)).find(Boolean) ?? '/tmp';
  try {
    return mkdtempSync(join(root, 'acb-'));
  } catch (error) {
    const hint = 'Point TMPDIR at a folder that you can write to.';
    throw wrapError('E2E_UNAVAILABLE', `cannot make a folder in ${root}`, error, hint);
  }
}

function cacheRoot(host: Host): string {
  if (host.platform === 'win32') return localAppData(host);
  if (host.platform === 'darwin') return join(host.home, 'Library', 'Caches');
  return xdgFolder(host, 'XDG_CACHE_HOME') ?? join(host.home, '.cache');
}
