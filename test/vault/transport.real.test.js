import { afterAll, expect, test } from 'vitest';
import { identityFile, startVault } from '../support/vault.js';
import { CANARY, credHome, expectNoLeak, expectRefusal, lend } from '../support/vault-cli.js';
import { relayTo, sendJson, serve } from '../support/vault-wire.js';

const vault = await startVault();
afterAll(vault.stop);
await vault.put('kv/app', { password: CANARY });
const role = await vault.appRole({ read: ['kv/app'] });
const relay = relayTo(vault);
const homeAt = (VAULT_ADDR, more) =>
  credHome({ app: { vault: 'kv/app' } }, identityFile({ ...role.env, VAULT_ADDR, ...more }));
const isRead = ({ url }) => url.includes('/kv/data/');
const redirectTo = (address) => (request, response) =>
  response.writeHead(307, { Location: address + request.url }).end();

test('debug variables print no secret', async () => {
  const front = await serve(relay);
  const home = homeAt(front.address);
  const result = await lend(home, ['cred:app'], { env: { DEBUG: '*', NODE_DEBUG: '*' } });
  expect(result.got.PASSWORD).toBe(CANARY);
  expectNoLeak(home, result, [role.secretId, front.requests.at(-1).headers['x-vault-token']]);
});

test('the namespace goes with every request', async () => {
  const front = await serve(relay);
  await lend(homeAt(front.address, { VAULT_NAMESPACE: 'root' }));
  expect(front.requests.map(({ headers }) => headers['x-vault-namespace'])).toEqual(['root', 'root', 'root']);
});

test("a standby's redirect is followed once, unless that is switched off", async () => {
  const standby = await serve(redirectTo(vault.address));
  expect((await lend(homeAt(standby.address))).got.PASSWORD).toBe(CANARY);
  const twice = homeAt((await serve(redirectTo(standby.address))).address);
  expectRefusal(twice, await lend(twice), /redirect that acb does not follow/, [role.secretId]);
  const off = homeAt(standby.address, { VAULT_DISABLE_REDIRECTS: 'true' });
  expectRefusal(off, await lend(off), /VAULT_DISABLE_REDIRECTS/, [role.secretId]);
});

test('a passing 502 and 429, and a dropped connection, are tried again', async () => {
  const trouble = [(it) => it.destroy(), (it) => sendJson(it, 502, {}), (it) => sendJson(it, 429, {})];
  const front = await serve((request, response) =>
    isRead(request) && trouble.length > 0 ? trouble.shift()(response) : relay(request, response),
  );
  expect((await lend(homeAt(front.address))).got.PASSWORD).toBe(CANARY);
  expect(front.requests.filter(isRead)).toHaveLength(4);
});

test.each([
  ['a web page', (it) => it.end(`<html>${CANARY}`), /does not answer as Vault does/],
  ['broken JSON', (it) => it.end(`{"data":{"data":{"password":"${CANARY}`), /does not answer as Vault does/],
  ['no HTTP', (it) => it.socket.end(`${CANARY}\r\n\r\n`), /does not answer as Vault does/],
  ['cut short', (it) => it.write(CANARY, () => it.destroy()), /connection was cut/],
])('a reply that is %s is an error, and the token is revoked', async (_, answer, words) => {
  const front = await serve((request, response) => (isRead(request) ? answer(response) : relay(request, response)));
  const home = homeAt(front.address);
  const tokens = await vault.tokens();
  expectRefusal(home, await lend(home), words, [role.secretId, front.requests.at(-1).headers['x-vault-token']]);
  expect(await vault.tokens()).toEqual(tokens);
});

test('HTTP_PROXY carries an http address, with its own password', async () => {
  const proxy = await serve(relay);
  const env = { HTTP_PROXY: proxy.address.replace('//', '//me:p%40ss@') };
  expect((await lend(homeAt('http://vault.test:8200'), ['cred:app'], { env })).got.PASSWORD).toBe(CANARY);
  expect(proxy.requests[0]).toMatchObject({
    url: 'http://vault.test:8200/v1/auth/approle/login',
    headers: { host: 'vault.test:8200', 'proxy-authorization': `Basic ${btoa('me:p@ss')}` },
  });
});
