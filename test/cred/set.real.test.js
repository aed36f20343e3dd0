import { expect, test } from 'vitest';
import { identityFile, startVault } from '../support/vault.js';
import { CANARY, credHome, expectNoLeak, IDENTITY, lend } from '../support/vault-cli.js';

const FIELDS = ['a', 'b', 'c', 'd'];

test.for([1, 2])('set keeps the other fields of KV %i, side by side too', async (version, { onTestFinished }) => {
  const vault = await startVault();
  onTestFinished(() => vault.stop());
  await vault.mountKv('team', version);
  const path = version === 2 ? 'team/data/app' : 'team/app';
  const held = async () => {
    const { data } = await vault.api('GET', path);
    return version === 2 ? data.data : data;
  };
  const others = { port: 5432, nested: { list: [true, null] } };
  await expect
    .poll(() => vault.api('POST', path, version === 2 ? { data: others } : others).then(() => true))
    .toBe(true);
  const writer = await vault.token({ rules: { 'team/*': ['read', 'create', 'update'] } });
  const settings = { engine: `kv${version}`, vault: 'team/app', fields: FIELDS };
  const { VAULT_TOKEN, ...address } = writer.env;
  const identity = identityFile({ ...address, VAULT_TOKEN_FILE: '~/.vault-token' });
  const home = credHome({ app: settings, fresh: { ...settings, vault: 'team/fresh', fields: ['a'] } }, identity);
  home.write('.vault-token', VAULT_TOKEN);

  const results = await Promise.all(
    FIELDS.map((field) => home.acb(['set', 'cred:app', field], { input: CANARY + field })),
  );
  expect(results.map(({ stderr }) => stderr)).toEqual(['', '', '', '']);
  const values = Object.fromEntries(FIELDS.map((field) => [field, CANARY + field]));
  expect(await held()).toEqual({ ...others, ...values });
  await home.acb(['set', 'cred:app', 'a', '--delete']);
  expect(await held()).toEqual({ ...others, ...values, a: undefined });
  await home.acb(['set', 'cred:fresh'], { input: CANARY });
  expect((await lend(home, ['cred:fresh'])).got.A).toBe(CANARY);

  // Parsed and printed again, this number would be rounded. Version 2 rounds it itself.
  const url = `${address.VAULT_ADDR}/v1/${path}`;
  const headers = { 'X-Vault-Token': VAULT_TOKEN };
  const long = '{"id":9007199254740993}';
  await fetch(url, { method: 'POST', headers, body: version === 2 ? `{"data":${long}}` : long });
  const idHeld = async () => /"id":(\d+)/.exec(await (await fetch(url, { headers })).text())[1];
  const id = await idHeld();
  expect(id).toBe(version === 2 ? '9007199254740992' : '9007199254740993');
  expect((await home.acb(['set', 'cred:app', 'a'], { input: 'x' })).exitCode).toBe(0);
  expect(await idHeld()).toBe(id);

  home.write(IDENTITY, (await vault.token({ rules: { 'team/*': ['read'] } })).file);
  const denied = await home.json(['set', 'cred:app', 'a'], { input: CANARY });
  expect(denied.json.error.code).toBe('VAULT_DENIED');
  expectNoLeak(home, denied);
});

test('at a terminal nothing is echoed, a pasted block is one value, and Ctrl-C gives the echo back', async ({
  onTestFinished,
}) => {
  const home = credHome({ app: { source: 'file', path: '~/s.env', field: 'KEY' } });
  const tmux = (...args) => home.run('tmux', ['-S', `${home.base}/tmux`, ...args]);
  const screen = async () => (await tmux('capture-pane', '-p', '-J')).stdout;
  const shows = (pattern) => expect.poll(screen, { timeout: 20_000 }).toMatch(pattern);
  await tmux('new-session', '-d', 'sh', '-c', 'acb set cred:app; acb set cred:app; echo "code $?"; stty -a; sleep 60');
  onTestFinished(() => tmux('kill-server'));
  await shows(/not shown/);
  await tmux('send-keys', `${CANARY}x`, 'BSpace', 'Enter', 'second', 'Enter');
  await shows(/is stored[\s\S]*not shown/);
  await tmux('send-keys', 'half', 'C-c');
  await shows(/code 130[\s\S]* icanon[\s\S]* echo /);
  expect(await screen()).not.toMatch(/canary|second|half/);
  expect(home.read('s.env')).toBe(`KEY="${CANARY}\\nsecond"\n`);
});
