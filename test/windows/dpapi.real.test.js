import { createHash } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { identityFile, startVault } from '../support/vault.js';
import { relayTo, serve } from '../support/vault-wire.js';
import { ENTRY_WITHOUT_KOFFI, MANIFEST, makeUser, NODE, SECRET, suiteCredential } from './support/user.js';

const REPORT = `
  const value = process.env.BOT_PASSWORD;
  const hash = require('node:crypto').createHash('sha256').update(value).digest('hex');
  console.log(JSON.stringify({ value, hash, names: Object.keys(process.env).map((name) => name.toUpperCase()) }));
  console.error(Buffer.from(value).toString('hex'));`;
const HASH = createHash('sha256').update(SECRET).digest('hex');

async function userWith(makeRef) {
  const user = makeUser();
  const ref = await makeRef(user);
  user.write(MANIFEST, suiteCredential(ref, [NODE, user.write('report.cjs', REPORT)]));
  return { user, blob: ref.slice('windows:'.length) };
}

test('a DPAPI ref reaches the trusted command, masked, in a minimal environment', async () => {
  const { user, blob } = await userWith((user) => user.protect(SECRET));
  const result = await user.acb(['exec', 'cred:bot'], { env: { Unrelated: 'x' } });
  expect(result).toMatchObject({ exitCode: 0, stderr: '[acb:BOT_PASSWORD]\n' });
  const { names, ...seen } = JSON.parse(result.stdout);
  expect(seen).toEqual({ value: '[acb:BOT_PASSWORD]', hash: HASH });
  // Wine adds these itself.
  expect(names.filter((name) => !/^(WINE|SYSTEMDRIVE)/.test(name)).sort()).toEqual([
    'ACB_CHECKOUT_RECEIPT',
    'BOT_PASSWORD',
    'PATH',
    'SYSTEMROOT',
    'TEMP',
    'WINDIR',
  ]);
  expect(user.filesHolding(SECRET)).toEqual([]);
  expect(user.filesHolding(blob)).toEqual(['capabilities.toml']);
});

test('doctor is green on a blob that opens, and names the fault of one that does not', async () => {
  const { user, blob } = await userWith((user) => user.protect(SECRET));
  expect(await user.acb(['install-harness', 'claude'])).toMatchObject({ exitCode: 0 });
  const healthy = await user.acb(['doctor', '--json']);
  expect(JSON.parse(healthy.stdout).checks[0]).toMatchObject({ verdict: 'present_ok' });

  user.write(MANIFEST, user.read(MANIFEST).replace(blob, blob.slice(0, 120)));
  const broken = await user.acb(['doctor']);
  expect(broken).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/cannot open the DPAPI blob \(error 0xd\)/),
  });
  expect(JSON.stringify([healthy, broken])).not.toContain(blob.slice(60, 100));
});

test.each([
  ['damaged', async (user) => (await user.protect(SECRET)).slice(0, 128), 'cannot open the DPAPI blob'],
  ['of UTF-16', (user) => user.protect([...SECRET].join('\0')), 'does not hold UTF-8 text'],
])('a blob that is %s runs nothing and is not quoted', async (_, makeRef, message) => {
  const { user, blob } = await userWith(makeRef);
  const result = await user.acb(['exec', 'cred:bot']);
  expect(result).toMatchObject({ exitCode: 125, stdout: '', stderr: expect.stringContaining(message) });
  expect(result.stderr).not.toContain(blob.slice(60, 100));
  expect(user.filesHolding(blob.slice(60, 100))).toEqual(['capabilities.toml']);
});

test('a Vault ref works, and with no way to end the tree it is refused before Vault is asked', async () => {
  const vault = await startVault();
  onTestFinished(vault.stop);
  await vault.put('kv/bot', { password: SECRET });
  const { user } = await userWith(async () => 'vault:kv/bot/password');
  const role = await vault.appRole({ read: ['kv/bot'] });
  user.write('AppData/Roaming/acb/vault.env', role.file.replaceAll('\n', '\r\n'));
  expect(await user.acb(['exec', 'cred:bot'])).toEqual({
    exitCode: 0,
    stdout: expect.stringContaining(HASH),
    stderr: '[acb:BOT_PASSWORD]\n',
  });

  // Wine's taskkill has no /T.
  const requests = await vault.audit();
  const refused = await user.acb(['exec', 'cred:bot'], { entry: ENTRY_WITHOUT_KOFFI });
  expect(refused).toMatchObject({ exitCode: 125, stdout: '', stderr: expect.stringMatching(/koffi.*taskkill/) });
  expect(requests()).toEqual([]);
});

test('the guard revokes the token of an acb that is killed', async () => {
  const vault = await startVault();
  onTestFinished(vault.stop);
  const front = await serve((request, response) => request.method !== 'GET' && relayTo(vault)(request, response));
  const { user } = await userWith(async () => 'vault:kv/bot/password');
  const identity = { ...(await vault.appRole()).env, VAULT_ADDR: front.address, VAULT_CLIENT_TIMEOUT: '5m' };
  user.write('AppData/Roaming/acb/vault.env', identityFile(identity));
  const tokens = await vault.tokens();
  const running = user.acb(['exec', 'cred:bot'], { killFile: user.path('kill') });
  await expect.poll(() => front.requests).toHaveLength(2);
  expect(await vault.tokens()).toHaveLength(tokens.length + 1);
  user.write('kill', '');
  await running;
  await expect.poll(vault.tokens).toEqual(tokens);
});
