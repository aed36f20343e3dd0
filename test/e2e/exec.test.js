import { expect, test } from 'vitest';
import { browserHome, playwright } from './support.js';

test('a child is told which browser it has', async () => {
  const home = browserHome('executable = "~/my browser"');
  const executable = home.write('my browser', '', 0o755);
  const { stdout } = await home.acb(['exec', 'e2e:web', '--', 'node', '-p', 'JSON.stringify(process.env)']);
  expect(JSON.parse(stdout)).toMatchObject({
    ACB_E2E_CAPABILITY: 'e2e:web',
    ACB_E2E_ENGINE: 'playwright',
    ACB_E2E_BACKEND: 'local',
    ACB_E2E_BROWSER: 'chromium',
    ACB_E2E_EXECUTABLE: executable,
    PLAYWRIGHT_BROWSERS_PATH: home.path('.cache/ms-playwright'),
    PLAYWRIGHT_MCP_SANDBOX: String(process.getuid() !== 0),
  });
});

test.each([
  ['chromium', 'chromium-1100/chrome-linux64/chrome', ['chromium-999/chrome-linux/chrome', 'chromium-1200/left-over']],
  ['chromium', 'chromium_headless_shell-9/chrome-linux/headless_shell', []],
  ['firefox', 'firefox-7/firefox/firefox', ['chromium-8/chrome-linux/chrome']],
  ['webkit', 'webkit-7/pw_run.sh', []],
])('%s is found in the cache, before PATH: %s', async (browser, wanted, others) => {
  const home = browserHome(`browser = "${browser}"`);
  for (const file of [wanted, ...others]) home.write(`cache/${file}`, '', 0o755);
  const env = { PLAYWRIGHT_BROWSERS_PATH: home.path('cache') };
  const { stdout } = await home.acb(['exec', 'e2e:web', '--', 'printenv', 'ACB_E2E_EXECUTABLE'], { env });
  expect(stdout).toBe(`${home.path(`cache/${wanted}`)}\n`);
});

test('with no browser exec refuses, but the command that installs one runs', async () => {
  const home = browserHome('browser = "firefox"');
  const { exitCode, json } = await home.json(['exec', 'e2e:web', '--', 'true']);
  expect([exitCode, json.error.code]).toEqual([125, 'E2E_UNAVAILABLE']);
  const install = await playwright(home, ['install', '--dry-run', 'firefox']);
  expect(install.stdout).toContain(home.path('.cache/ms-playwright/firefox-'));
});

test.each([
  ['backend = "remote"', 'needs `endpoint`'],
  ['endpoint = "ws://127.0.0.1:1/?token=made-up-token"', 'only to a remote browser'],
  ['backend = "remote"\nendpoint = "ws://127.0.0.1:99999/?token=made-up-token"', 'not a valid address'],
  ['backend = "remote"\nendpoint = "ws://127.0.0.1:1"\nurl = "ws://127.0.0.1:1"', 'another name'],
  ['backend = "remote"\nendpoint = "ws://127.0.0.1:1"\nexecutable = "x"', 'only to a local browser'],
  ['backend = "remote"\nendpoint = "http://127.0.0.1:1"\nbrowser = "webkit"', 'only be Chromium'],
  ['pin = "latest"', 'one exact version'],
  ['pin = "../1.0.0"', 'one exact version'],
])('the manifest refuses %j', async (keys, words) => {
  const { exitCode, stderr } = await browserHome(keys).acb(['exec', 'e2e:web', '--', 'true']);
  expect(exitCode).toBe(125);
  expect(stderr).toContain(words);
  expect(stderr).not.toContain('made-up-token');
});
