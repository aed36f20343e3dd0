import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { MANIFEST } from '../support/home.js';
import { loginHome, PASSWORD } from './login.js';
import { agentCli, check, diagnose, playwright, startServer } from './support.js';

const SAVE = `echo '{"cookies":[{"name":"a","value":"b","url":"http://127.0.0.1"}]}' > "$ACB_E2E_STORAGE_STATE"`;

async function serveSite() {
  const site = { logins: 0 };
  const server = createServer(async (request, response) => {
    response.setHeader('content-type', 'text/html');
    if ((await text(request)) === `password=${PASSWORD}`) {
      site.logins++;
      response.writeHead(303, { location: '/', 'set-cookie': 'session=made-up; HttpOnly' }).end();
    } else if (request.headers.cookie === 'session=made-up') response.end('<title>Signed in</title><a>Account</a>');
    else response.end('<title>Signed out</title><form method=post><input id=password name=password></form>');
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return Object.assign(site, { url: `http://127.0.0.1:${server.address().port}/` });
}

test('the server and the agent CLI start signed in, and no file keeps the password', { timeout: 180_000 }, async () => {
  const site = await serveSite();
  const home = loginHome(`playwright cli open ${site.url}
playwright cli fill '#password' "$PASSWORD" --submit
playwright cli click 'text=Account'
playwright cli state-save "$ACB_E2E_STORAGE_STATE"`);
  const client = await startServer(home);
  expect((await client.call('browser_navigate', { url: site.url })).text).toContain('Signed in');
  expect((await home.run('grep', ['-rlsD', 'skip', PASSWORD, home.dir, home.tmp])).stdout).toBe('');
  await client.close();
  expect(readdirSync(home.tmp)).toEqual([]);

  const cli = agentCli(home);
  expect(await cli('open', site.url)).toContain('Signed in');
  expect(await cli('goto', `${site.url}more`)).toContain('Signed in');
  expect(site.logins).toBe(2);
});

test('the state is private and goes after SIGKILL; the command gets no password; a login does not nest', async () => {
  const home = loginHome(`echo noise\nacb exec e2e:web -- true\n${SAVE}`);
  const show = 'env; ls -l "$ACB_E2E_STORAGE_STATE"; kill -9 $PPID';
  const { stdout } = await home.acb(['exec', 'e2e:web', '--', 'sh', '-c', show.replace('kill', 'sleep 1; kill')]);
  expect(stdout).toMatch(/^-rw------- /m);
  expect(stdout).not.toMatch(/made-up-password|PASSWORD|noise/);
  await expect.poll(() => readdirSync(home.tmp), { timeout: 15_000 }).toEqual([]);
});

test('a login that is killed leaves no file', async () => {
  const home = loginHome('echo "$PASSWORD" > "$TMPDIR/typed"; sleep 1; kill -9 $PPID');
  expect((await home.acb(['exec', 'e2e:web'])).signal).toBe('SIGKILL');
  await expect.poll(() => readdirSync(home.tmp), { timeout: 15_000 }).toEqual([]);
});

test.each([
  ['echo "bad $PASSWORD" >&2; exit 3', {}, /exited with code 3.*bad \[acb:PASSWORD\]/s],
  ['true', {}, /saved no state/],
  ['echo no > "$ACB_E2E_STORAGE_STATE"', {}, /no storage state/],
  [`echo '{"cookies":[],"origins":[]}' > "$ACB_E2E_STORAGE_STATE"`, {}, /no cookie/],
  ['sleep 60', { credential: 'timeout_seconds = 0.3' }, /did not end in time/],
  [SAVE, { credential: 'trusted_argv = ["/bin/true"]' }, /may run only/],
])('no server starts after the login %s', async (script, options, message) => {
  const { exitCode, stdout, stderr } = await loginHome(script, options).acb(['exec', 'e2e:web']);
  expect([exitCode, stdout]).toEqual([125, '']);
  expect(stderr).toMatch(message);
});

test("a kept profile and a stranger's manifest are refused", async () => {
  const home = loginHome(SAVE);
  expect((await playwright(home, ['cli', '-s', 'x', 'open', '--persistent'])).stderr).toContain('with --persistent');
  await home.run('mv', [home.path(MANIFEST), home.cwd]);
  expect((await home.acb(['exec', 'e2e:web'])).stderr).toContain('only in the working directory');
});

test('doctor checks the credential without logging in, and --live logs in', { timeout: 120_000 }, async () => {
  const home = loginHome('exit 3', { keys: 'mcp = false' });
  expect(await diagnose(home)).toMatchObject({ status: 'ok', detail: expect.stringContaining('login was not run') });
  expect(home.read('.config/opencode/skills/e2e-web/SKILL.md')).toContain('starts signed in');
  expect(await check(home, { env: { SOURCE: '' } })).toMatchObject({ status: 'fail' });
  expect((await home.acb(['doctor', '--live'])).stdout).toContain('the login of e2e:web exited with code 3');
});
