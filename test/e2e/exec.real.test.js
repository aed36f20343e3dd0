import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MANIFEST } from '../support/home.js';
import { servePage } from '../support/page.js';
import { agentCli, browserHome, expectToBrowse, playwright, startServer, table } from './support.js';

const isPng = (path) => readFileSync(path).toString('latin1', 1, 4) === 'PNG';

test('two agents browse at once, and leave nothing in the working or temporary folder', async () => {
  const home = browserHome();
  const clients = await Promise.all([startServer(home), startServer(home)]);
  await Promise.all(clients.map(expectToBrowse));
  const shot = await clients[0].call('browser_take_screenshot');
  expect(shot.content.map(({ type }) => type)).toContain('image');
  for (const client of clients) expect((await client.close()).exitCode).toBe(0);
  expect(readdirSync(home.cwd)).toEqual([]);
  expect(readdirSync(home.tmp)).toEqual([]);
});

test('the server works with only HOME and PATH, whatever stray Playwright variables say', async () => {
  const home = browserHome();
  home.env = { HOME: home.dir, PATH: '/usr/bin:/bin', PLAYWRIGHT_MCP_USER_DATA_DIR: home.path('profile') };
  await expectToBrowse(await startServer(home));
});

test("the skill's examples open a page, click and take a screenshot, over several calls", async () => {
  const home = browserHome('mcp = false');
  const page = await servePage();
  await home.acb(['reconcile', '--apply']);
  const lines = home
    .read('.config/opencode/skills/e2e-web/SKILL.md')
    .match(/acb exec e2e:web -- playwright cli [^`\n]+/g);
  expect(lines.length).toBeGreaterThanOrEqual(5);
  agentCli(home);
  for (const line of lines) {
    const { exitCode, stdout, stderr } = await home.run('sh', ['-c', line.replace('http://localhost:3000', page.url)]);
    expect(exitCode, `${line}\n${stdout}${stderr}`).toBe(0);
  }
  expect(page.requests).toContain('/pressed');
  expect(readdirSync(home.cwd)).toEqual(['page.png']);
  expect(isPng(join(home.cwd, 'page.png'))).toBe(true);
  expect(home.read('.config/opencode/opencode.json')).not.toContain('e2e-web');
});

test('named sessions of the agent CLI keep their own pages', async () => {
  const home = browserHome();
  const { url } = await servePage();
  const [first, second] = [agentCli(home, ['-s=first']), agentCli(home, ['-s=second'])];
  await Promise.all([first('open', `${url}one`), second('open', `${url}two`)]);
  expect(await first('snapshot')).toContain(`${url}one`);
  expect(await second('snapshot')).toContain(`${url}two`);
});

test('a script types a credential into an open page, and the value is masked', async () => {
  const credential = table('source = "env"\nfrom_env = "SOURCE"\ninject = { password = "LOGIN" }', 'cred:login');
  const home = browserHome('', { [MANIFEST]: table() + credential });
  const cli = agentCli(home);
  await cli('open', 'data:text/html,<input autofocus>');
  const { stdout, stderr, exitCode } = await home.acb(
    ['exec', 'cred:login', 'e2e:web', '--', 'sh', '-c', 'playwright cli fill input "$LOGIN"'],
    { env: { SOURCE: 'made-up-password' } },
  );
  expect(exitCode, stdout + stderr).toBe(0);
  expect(stdout).toContain('[acb:LOGIN]');
  expect(await cli('eval', 'document.querySelector("input").value === "made-up-password" ? "same" : "other"')).toMatch(
    /^"same"$/m,
  );
});

test("Playwright's other commands use the same browser, though its cache is empty", async () => {
  const home = browserHome();
  const { url } = await servePage();
  const { exitCode, stderr } = await playwright(home, ['screenshot', url, 'shot.png']);
  expect(exitCode, stderr).toBe(0);
  expect(isPng(join(home.cwd, 'shot.png'))).toBe(true);
});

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

test('killing acb ends the server and its browser, and removes their files', async () => {
  const home = browserHome();
  const client = await startServer(home);
  await expectToBrowse(client);
  const browsers = async () =>
    (await home.run('ps', ['axww', '-o', 'args'])).stdout.split('\n').filter((line) => line.includes(home.tmp));
  expect(await browsers()).not.toEqual([]);
  process.kill(client.pid, 'SIGKILL');
  await expect.poll(browsers, { timeout: 30_000 }).toEqual([]);
  const ownFolders = () => readdirSync(home.tmp).filter((name) => name.startsWith('acb-'));
  await expect.poll(ownFolders, { timeout: 30_000 }).toEqual([]);
});
