import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makeHome } from '../support/home.js';
import { serve } from '../support/page.js';
import { browserHome, PLAYWRIGHT_CORE } from './support.js';

export const PINS = '.local/share/acb/packages';

/** Serves the real playwright-core, and a stand-in for @playwright/mcp 0.0.1 that starts its server. */
export async function registry() {
  const core = JSON.parse(readFileSync(join(PLAYWRIGHT_CORE, 'package.json')));
  const mcp = {
    name: '@playwright/mcp',
    version: '0.0.1',
    dependencies: { 'playwright-core': core.version },
    scripts: { postinstall: 'exit 1' },
  };
  const store = makeHome({
    'package/package.json': JSON.stringify(mcp),
    'package/cli.js': `console.error('the pinned server'); process.argv.splice(2, 0, 'mcp'); require('../../playwright-core/cli.js');`,
  });
  await store.run('tar', ['-cf', store.path('mcp.tgz'), '-C', store.dir, 'package']);
  await store.run('tar', [
    '-cf',
    store.path('core.tgz'),
    '-C',
    dirname(realpathSync(PLAYWRIGHT_CORE)),
    'playwright-core',
  ]);
  const packages = { '/@playwright/mcp': [mcp, 'mcp.tgz'], '/playwright-core': [core, 'core.tgz'] };
  const served = await serve((request, response) => {
    if (request.url.endsWith('.tgz')) return response.end(readFileSync(store.path(request.url.slice(1))));
    const [manifest, file] = packages[decodeURIComponent(request.url)] ?? [];
    if (!manifest) return response.writeHead(404).end('{}');
    const versions = { [manifest.version]: { ...manifest, dist: { tarball: served.url + file } } };
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ name: manifest.name, versions }));
  });
  return served;
}

export function pinnedHome(pin, url) {
  const home = browserHome(`pin = "${pin}"`, {}, { env: { npm_config_registry: url } });
  home.env.PATH += `:${dirname(process.execPath)}`;
  return home;
}
