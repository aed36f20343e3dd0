import { expect, test } from 'vitest';
import { cred, execHome, SECRET } from './support.js';

test("the child has the parent's variables and the value, but not the source or acb's login", async () => {
  const login = { VAULT_TOKEN: 't', VAULT_ROLE_ID: 'r', VAULT_SECRET_ID: 's', AZURE_CLIENT_SECRET: 'z' };
  const env = await execHome().childEnv(['cred:a'], { env: { ...login, KEPT: 'yes', PASSWORD: 'old' } });
  expect(env).toMatchObject({ KEPT: 'yes', PASSWORD: SECRET, USER: 'tester' });
  expect(Object.keys(env).filter((name) => name in login || name === 'SRC_A')).toEqual([]);
});

test.each([
  ['env_prefix = "SVC"', 'SVC_PASSWORD'],
  ['env_prefix = "SVC"\ninject = { password = "PGPASSWORD" }', 'PGPASSWORD'],
  ['field = "username"', 'USERNAME'],
  ['inject = { password = "SRC_A" }', 'SRC_A'],
])('%j names the variable %s', async (lines, variable) => {
  expect((await execHome(lines).childEnv())[variable]).toBe(SECRET);
});

test('the receipt is compact and sorted, lasts the shortest timeout, and replaces an inherited one', async () => {
  const home = execHome(`timeout_seconds = 90\n${cred('b', 'env_prefix = "B"\ntimeout_seconds = 60')}`);
  const env = await home.childEnv(['cred:a', 'cred:b'], { env: { SRC_B: 'second', ACB_CHECKOUT_RECEIPT: 'old' } });
  const { issued_at } = JSON.parse(env.ACB_CHECKOUT_RECEIPT);
  const receipt = {
    checkouts: [
      { capability_id: 'cred:a', fields: { password: 'PASSWORD' } },
      { capability_id: 'cred:b', fields: { password: 'B_PASSWORD' } },
    ],
    expires_at: new Date(Date.parse(issued_at) + 60_000).toISOString(),
    invocation_id: home.events()[0].invocation_id,
    issued_at,
    schema: 'acb.checkout-receipt.v1',
  };
  expect(env).toMatchObject({ ACB_CHECKOUT_RECEIPT: JSON.stringify(receipt), PASSWORD: SECRET, B_PASSWORD: 'second' });
});

test('with no timeout the receipt lasts an hour', async () => {
  const receipt = JSON.parse((await execHome().childEnv()).ACB_CHECKOUT_RECEIPT);
  expect(Date.parse(receipt.expires_at) - Date.parse(receipt.issued_at)).toBe(3_600_000);
});

test('a credential and a browser compose; a browser alone has no receipt', async () => {
  const home = execHome('[capability."e2e:web"]\nharnesses = ["claude"]\nexecutable = "/bin/true"');
  const both = await home.childEnv(['cred:a', 'e2e:web']);
  expect(both).toMatchObject({ PASSWORD: SECRET, ACB_E2E_CAPABILITY: 'e2e:web' });
  expect(JSON.parse(both.ACB_CHECKOUT_RECEIPT).checkouts).toHaveLength(1);
  expect(await home.childEnv(['e2e:web'])).not.toHaveProperty('ACB_CHECKOUT_RECEIPT');
});

test("one credential's mask = false does not unmask its companion", async () => {
  const home = execHome(cred('b', 'env_prefix = "B"\nmask = false'));
  const result = await home.acb(['exec', 'cred:a', 'cred:b', 'printenv', 'PASSWORD'], { env: { SRC_B: 'second' } });
  expect(result.stdout).toBe('[acb:PASSWORD]\n');
});

test('a value that is not UTF-8 is refused, not changed', async () => {
  const result = await execHome().shell(`SRC_A=$'latin-\\xe9-value' acb exec cred:a -- echo ran`);
  expect(result).toMatchObject({ exitCode: 125, stdout: '', stderr: expect.stringContaining('$SRC_A is not UTF-8') });
});
