import { afterAll, expect, test } from 'vitest';
import { startAzure } from '../support/azure.js';
import { MANIFEST } from '../support/home.js';
import { identityFile, startVault } from '../support/vault.js';
import { CANARY, expectNoLeak, expectRefusal } from '../support/vault-cli.js';
import { azureHome, checkOf, expectBroken, expectRefused, run, suiteHome } from './support.js';

const vault = await startVault();
afterAll(vault.stop);
await vault.put('kv/agents/db', { user: 'service-bot', password: CANARY });
await vault.put('kv/private/db', { password: CANARY });
const role = await vault.appRole({ read: ['kv/agents/db', 'kv/agents/gone'] });
const REFS = { user: 'vault:kv/agents/db/user', password: 'vault:kv/agents/db/password' };

const lifetimeOf = ({ got }) => {
  const { issued_at, expires_at } = JSON.parse(got.ACB_CHECKOUT_RECEIPT);
  return (Date.parse(expires_at) - Date.parse(issued_at)) / 1000;
};

test('the trusted command gets the values and little else, from one login and one read', async () => {
  const home = suiteHome(REFS);
  const [tokens, audit] = [await vault.tokens(), await vault.audit()];
  const result = await run(home, { ...role.env, TZ: 'UTC', OTHER: 'inherited' });
  const { PWD, SHLVL, _, ACB_CHECKOUT_RECEIPT, ...rest } = result.got;
  const given = Object.entries(rest).filter(([name]) => !name.startsWith('ACB_'));
  expect(Object.fromEntries(given)).toEqual({
    APP_USER: 'service-bot',
    APP_PASSWORD: CANARY,
    LANG: 'C.UTF-8',
    TZ: 'UTC',
  });
  expect(lifetimeOf(result)).toBe(300);
  const paths = audit().map(({ request }) => request.path);
  expect(paths).toEqual(['auth/approle/login', 'kv/data/agents/db', 'auth/token/revoke-self']);
  expect(await vault.tokens()).toEqual(tokens);
  expectNoLeak(home, result, [role.secretId]);
});

test('timeout_seconds may go up to 900, and vault_env picks the identity', async () => {
  const home = suiteHome(REFS, undefined, { timeout_seconds: 900, vault_env: 'db.env' });
  home.write('.config/acb/db.env', identityFile(role.env));
  expect(lifetimeOf(await run(home))).toBe(900);
});

test('output is masked, and the command ends at its timeout', async () => {
  const trusted_argv = ['/bin/sh', '-c', 'echo "$APP_PASSWORD"; /bin/sleep 600'];
  const result = await run(suiteHome(REFS, role.env, { trusted_argv, timeout_seconds: 2 }));
  expect(result).toMatchObject({ exitCode: 124, stdout: '[acb:APP_PASSWORD]\n' });
});

test('another command, company and nesting are refused before Vault is asked', async () => {
  const home = suiteHome(REFS, role.env);
  const other = '[capability."cred:other"]\nharnesses = ["claude"]\nsource = "env"\nfrom_env = "USER"\n';
  home.write(MANIFEST, home.read(MANIFEST) + other);
  const audit = await vault.audit();
  expectRefusal(home, await run(home, {}, ['cred:app', '--', '/usr/bin/env']), /trusted/);
  expectRefusal(home, await run(home, {}, ['cred:app', 'cred:other']), /cannot be combined/);
  expectRefusal(home, await run(home, { ACB_CHECKOUT_RECEIPT: '{}' }), /inside another acb exec/);
  expect(audit()).toEqual([]);
});

test('doctor proves Vault and Azure refs without a value, and exec joins them', async () => {
  const azure = await startAzure({ db: 'from-azure' });
  const home = azureHome(azure, role.env, { ...REFS, key: 'azure:db' });
  const audit = await vault.audit();
  const check = await checkOf(home);
  expect(check).toMatchObject({
    verdict: 'present_ok',
    detail: expect.stringMatching(/Vault accepts.*Azure Key Vault/),
  });
  expect(audit().filter(({ request }) => request.path.includes('/data/'))).toEqual([]);
  expect(azure.read).toEqual([]);
  expect((await run(home)).got).toMatchObject({ APP_PASSWORD: CANARY, APP_KEY: 'from-azure' });
});

test.each([
  ['vault:kv/agents/db/absent', /absent/],
  ['vault:kv/agents/gone/password', /kv\/agents\/gone/],
  ['vault:kv/private/db/password', /kv\/private\/db/],
])('one bad ref, %s, breaks the whole credential', async (bad, words) => {
  await expectBroken(suiteHome({ ...REFS, bad }, role.env), words);
});

test("when Azure fails, Vault's value goes nowhere and its token is revoked", async () => {
  const home = azureHome(await startAzure(), role.env, { key: 'azure:db', ...REFS });
  const tokens = await vault.tokens();
  await expectRefused(home, /has no secret db/);
  expect(await vault.tokens()).toEqual(tokens);
});
