import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { makeHome } from '../support/home.js';
import { serve } from '../support/page.js';
import { browserHome, check, expectToBrowse, PLAYWRIGHT_CORE, startServer } from './support.js';

const PINS = '.local/share/acb/playwright-mcp';

/** Serves the real playwright-core, and a stand-in for @playwright/mcp 0.0.1 that starts its server. */
async function registry() {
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

function pinnedHome(pin, url) {
  const home = browserHome(`pin = "${pin}"`, {}, { env: { npm_config_registry: url } });
  home.env.PATH += `:${dirname(process.execPath)}`;
  return home;
}

test('--apply installs the pin once, and it then runs with the registry gone', async () => {
  const { server, url } = await registry();
  const home = pinnedHome('0.0.1', url);
  const early = await home.acb(['exec', 'e2e:web']);
  expect([early.exitCode, early.stderr]).toEqual([125, expect.stringContaining('0.0.1 is not installed')]);
  const before = home.snapshot();
  expect((await home.acb(['reconcile'])).stdout).toContain('@playwright/mcp 0.0.1');
  expect(home.snapshot()).toEqual(before);

  const applied = await home.acb(['reconcile', '--apply']);
  expect(applied.exitCode, applied.stdout + applied.stderr).toBe(0);
  server.close().closeAllConnections();
  expect((await home.acb(['reconcile', '--exit-code'])).exitCode).toBe(0);
  expect((await check(home)).verdict).toBe('present_ok');
  const client = await startServer(home);
  await expectToBrowse(client);
  expect((await client.close()).stderr).toContain('the pinned server');
  expect(readdirSync(home.path(PINS))).toEqual(['0.0.1']);
});

test('a version that does not exist fails with its cause, and leaves no folder', async () => {
  const home = pinnedHome('9.9.9', (await registry()).url);
  const { exitCode, stdout, stderr } = await home.acb(['reconcile', '--apply']);
  expect(exitCode).toBe(1);
  expect(stdout + stderr).toContain('the registry has no such version');
  expect(readdirSync(home.path(PINS))).toEqual([]);
  expect((await check(home)).status).toBe('fail');
});
