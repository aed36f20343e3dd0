import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { connectMcp } from '../support/mcp.js';
import { serve } from '../support/page.js';
import { browserHome, check, commandIn, config, diagnose, expectToBrowse, OPENCODE, startServer } from './support.js';

test('a server that npx fetches is broken, is repaired in place, and then browses with no registry', async () => {
  const asked = [];
  const registry = await serve((request, response) => response.writeHead(503).end(void asked.push(request.url)));
  const files = { [OPENCODE]: config(['npx', '@playwright/mcp@latest', '--viewport-size', '640x480']) };
  const home = browserHome('', files, { env: { npm_config_registry: registry.url } });
  home.write('../bin/npx', `#!/bin/sh\ntouch ${home.base}/npx-ran\n`, 0o755);

  expect(await check(home)).toMatchObject({ verdict: 'present_broken', exitCode: 1 });
  expect((await home.acb(['reconcile', '--apply'])).exitCode).toBe(0);
  expect(await check(home)).toMatchObject({ verdict: 'present_ok', exitCode: 0 });

  const client = await connectMcp(home, commandIn(home));
  await expectToBrowse(client);
  expect((await client.call('browser_evaluate', { function: '() => innerWidth' })).text).toContain('640');
  expect(readdirSync(home.cwd)).toEqual([]);
  expect([asked, existsSync(`${home.base}/npx-ran`)]).toEqual([[], false]);
});

test.each([
  ['a flag', (profile) => ({ words: ['--user-data-dir', profile, '--browser', 'chrome'] })],
  ['a variable', (profile) => ({ words: [], env: { PLAYWRIGHT_MCP_USER_DATA_DIR: profile } })],
  [
    'a config file',
    (userDataDir, home) => ({
      words: [`--config=${home.write('pw.json', JSON.stringify({ browser: { userDataDir } }))}`],
    }),
  ],
])("a user's own server keeps the profile that %s names", async (_, choose) => {
  const home = browserHome();
  const { words, env } = choose(home.path('profile'), home);
  await expectToBrowse(await startServer(home, ['--', 'playwright', 'mcp', ...words], { env }));
  expect(readdirSync(home.path('profile'))).toContain('Default');
});

test.each([
  [['--executable-path', '/no/such/browser'], 'present_broken', '/no/such/browser does not exist'],
  [['--executable-path=/bin/false'], 'present_broken', '/bin/false does not launch'],
  [['--config', '/no/such.json'], 'present_broken', 'needs /no/such.json'],
  [['--executable-path', '{env:BROWSER}'], 'unknown', 'only with --live'],
  [['--executable-path', './browser'], 'unknown', 'only with --live'],
  [['--config', 'pw.json'], 'unknown', 'no fixed path'],
  [['--extension'], 'unknown', 'only with --live'],
])('a repaired server with %j is judged by its own browser', async (words, verdict, cause) => {
  const home = browserHome('', { [OPENCODE]: config(['npx', '@playwright/mcp@latest', ...words]) });
  expect(await diagnose(home)).toMatchObject({ verdict, detail: expect.stringContaining(cause) });
});
