import { afterAll, expect, test } from 'vitest';
import { startVault } from '../support/vault.js';
import { CANARY, credHome, examine, expectNoLeak, expectRefusal, lend } from '../support/vault-cli.js';

const vault = await startVault();
afterAll(vault.stop);
await vault.mountKv('old', 1);
await vault.mountKv('team/kv');
for (const name of ['app', 'deleted', 'destroyed', 'locked/sys/health'])
  await vault.put(`kv/${name}`, { password: CANARY });
await vault.api('DELETE', 'kv/data/deleted');
await vault.api('POST', 'kv/destroy/destroyed', { versions: [1] });
await vault.api('POST', 'old/app', { data: 'the-field-named-data', password: CANARY });
await vault.api('POST', 'old/data/trap', { data: { password: CANARY } });
await vault.api('POST', 'team/kv/data/app', { data: { password: CANARY } });
const open = Object.fromEntries(['kv/*', 'old/*', 'team/*', 'none/*'].map((path) => [path, ['read', 'list']]));
const role = await vault.appRole({ rules: { ...open, 'kv/data/locked/*': ['deny'] } });

test.each(['database/app', 'data/app', 'a b', 'a#b', 'a?b=1', '100%25', 'a\\b', 'é/€', 'sys/health', 'a&#x2F;b'])(
  'the path kv/%s gives its own secret',
  async (path) => {
    await vault.put(`kv/${path}`, { password: `value of ${path}` });
    const { got } = await lend(credHome({ app: { vault: `kv/${path}` } }, role.file));
    expect(got.PASSWORD).toBe(`value of ${path}`);
  },
);

test('KV v1 gives a field named data, and only the fields that are asked for', async () => {
  const { got } = await lend(credHome({ app: { vault: 'old/app', engine: 'kv1', field: 'data' } }, role.file));
  expect(got.DATA).toBe('the-field-named-data');
  expect(Object.values(got)).not.toContain(CANARY);
});

test('a nested mount is read', async () => {
  const { got } = await lend(credHome({ app: { vault: 'team/kv/app', mount: 'team/kv' } }, role.file));
  expect(got.PASSWORD).toBe(CANARY);
});

test('a value that is not text comes as its JSON text, with every digit', async () => {
  await vault.api('POST', 'old/typed', '{"n":9007199254740993,"b":false,"o":{"a":[1]},"z":null,"e":""}');
  const { got } = await lend(credHome({ app: { vault: 'old/typed', engine: 'kv1', fields: [...'nboze'] } }, role.file));
  expect(got).toMatchObject({ N: '9007199254740993', B: 'false', O: '{"a":[1]}', Z: 'null', E: '' });
});

test.each([
  [{ vault: 'kv/nothing' }, /kv\/nothing is missing/],
  [{ vault: 'kv/data/deleted' }, /Leave "data\/" out/],
  [{ vault: 'kv/deleted' }, /kv\/deleted is deleted.*undelete -versions=1/s],
  [{ vault: 'kv/destroyed' }, /kv\/destroyed is destroyed/],
  [{ vault: 'kv/app', field: 'pasword' }, /no field "pasword".*Did you mean "password"/s],
  [{ vault: 'kv/app', field: 'constructor' }, /no field "constructor"/],
  [{ vault: 'kv/locked/sys/health' }, /is denied.*path "kv\/data\/locked\/sys\/health"/s],
  [{ vault: 'old/nothing', engine: 'kv1' }, /old\/nothing is missing/],
  [{ vault: 'old/app' }, /Set engine = "kv1"/],
  [{ vault: 'old/trap' }, /Set engine = "kv1"/],
  [{ vault: 'kv/app', engine: 'kv1' }, /Set engine = "kv2"/],
  [{ vault: 'team/kv/app' }, /Set mount = "team\/kv"/],
  [{ vault: 'none/app' }, /no secrets engine at none\//],
])('for %j, exec and doctor give the same true cause and leave no token', async (app, words) => {
  const home = credHome({ app }, role.file);
  const tokens = await vault.tokens();
  const refusal = await lend(home);
  expectRefusal(home, refusal, words, [role.secretId]);
  const report = await examine(home);
  const { verdict, detail, fix } = report.checks['cred:app@claude'];
  expect(verdict).toBe('present_broken');
  expect(`${detail}\n${fix}`).toMatch(words);
  expectNoLeak(home, report, [role.secretId]);
  expect(await vault.tokens()).toEqual(tokens);
});
