import { afterAll, expect, onTestFinished, test } from 'vitest';
import { until } from '../exec/support.js';
import { makeHome } from '../support/home.js';
import { freePort, identityFile, startVault } from '../support/vault.js';
import { CANARY, credHome, expectRefusal, lend } from '../support/vault-cli.js';
import { certificates, relayTo, serve, tunnelTo } from '../support/vault-wire.js';

const vault = await startVault({ tls: true });
afterAll(vault.stop);
await vault.put('kv/app', { password: CANARY });
const role = await vault.appRole({ read: ['kv/app'] });
const tls = await certificates(vault);
const pems = { 'ca/ca.pem': tls.ca, 'cert.pem': tls.cert, 'key.pem': tls.key };
const homeWith = (more) => credHome({ app: { vault: 'kv/app' } }, identityFile({ ...role.env, ...more }), pems);
const { port } = new URL(vault.address);

test('VAULT_CACERT, VAULT_CAPATH and VAULT_SKIP_VERIFY each let https work', async () => {
  const folder = vault.caFile.replace(/\/[^/]+$/, '');
  for (const more of [{ VAULT_CACERT: vault.caFile }, { VAULT_CAPATH: folder }, { VAULT_SKIP_VERIFY: 'true' }]) {
    expect((await lend(homeWith({ VAULT_CACERT: undefined, ...more }))).got.PASSWORD).toBe(CANARY);
  }
});

test("a killed acb's guard trusts the authorities that acb did", async () => {
  const front = await serve((request, response) => request.method !== 'GET' && relayTo(vault)(request, response), tls);
  const home = homeWith({ VAULT_ADDR: front.address, VAULT_CACERT: undefined });
  const tokens = await vault.tokens();
  const running = home.acb(['exec', 'cred:app', 'true'], { env: { NODE_EXTRA_CA_CERTS: '../home/ca/ca.pem' } });
  await until(() => expect(front.requests).toHaveLength(2));
  running.kill('SIGKILL');
  await until(async () => expect(await vault.tokens()).toEqual(tokens));
});

test.each([
  [{ VAULT_CACERT: undefined, VAULT_SKIP_VERIFY: 'false' }, /not trusted.*VAULT_CACERT/s],
  [{ VAULT_CACERT: '~/ca/ca.pem', VAULT_SKIP_VERIFY: '0' }, /not trusted/],
  [{ VAULT_TLS_SERVER_NAME: 'other.test' }, /for another name/],
  [{ VAULT_ADDR: `http://127.0.0.1:${port}` }, /http or https/],
  [{ VAULT_CLIENT_CERT: '~/cert.pem', VAULT_CLIENT_KEY: '~/cert.pem' }, /client certificate or key cannot be used/],
])('%j fails, whatever the shell says about verifying', async (more, words) => {
  const home = homeWith(more);
  const env = { VAULT_SKIP_VERIFY: 'true', NODE_TLS_REJECT_UNAUTHORIZED: '0' };
  expectRefusal(home, await lend(home, ['cred:app'], { env }), words, [role.secretId]);
});

test('a Vault that demands a client certificate gets it', async () => {
  const { path } = makeHome(pems);
  const address = `127.0.0.1:${await freePort()}`;
  const config = `listener "tcp" {
    address = "${address}"
    tls_cert_file = "${path('cert.pem')}"
    tls_key_file = "${path('key.pem')}"
    tls_client_ca_file = "${path('ca/ca.pem')}"
    tls_require_and_verify_client_cert = true
  }`;
  const strict = await startVault({ config });
  onTestFinished(strict.stop);
  await strict.put('kv/app', { password: CANARY });
  const { env, secretId } = await strict.appRole({ read: ['kv/app'] });
  const base = { ...env, VAULT_ADDR: `https://${address}`, VAULT_CACERT: '~/ca/ca.pem' };
  const without = homeWith(base);
  expectRefusal(without, await lend(without), /client certificate|connection was cut/, [secretId]);
  const { got } = await lend(homeWith({ ...base, VAULT_CLIENT_CERT: '~/cert.pem', VAULT_CLIENT_KEY: '~/key.pem' }));
  expect(got.PASSWORD).toBe(CANARY);
});

test('a redirect from https to http is not followed', async () => {
  const plain = await serve((_, response) => response.end());
  const standby = await serve(
    ({ url }, response) => response.writeHead(307, { Location: plain.address + url }).end(),
    tls,
  );
  const home = homeWith({ VAULT_ADDR: standby.address, VAULT_CACERT: '~/ca/ca.pem' });
  expectRefusal(home, await lend(home), /not to https/, [role.secretId]);
  expect(plain.sockets).toEqual([]);
});

test('HTTPS_PROXY gives one tunnel, and the certificate is still checked', async () => {
  const proxy = await tunnelTo(port);
  const env = { HTTPS_PROXY: proxy.address };
  const VAULT_ADDR = 'https://vault.test:8200';
  const { got } = await lend(homeWith({ VAULT_ADDR, VAULT_TLS_SERVER_NAME: 'localhost' }), ['cred:app'], { env });
  expect(got.PASSWORD).toBe(CANARY);
  expect(proxy.tunnels.map(({ url }) => url)).toEqual(['vault.test:8200']);
  const home = homeWith({ VAULT_ADDR });
  expectRefusal(home, await lend(home, ['cred:app'], { env }), /for another name/, [role.secretId]);
});

test('a proxy that refuses or hangs is named, and its password is not', async () => {
  const [refusing, silent] = [await tunnelTo(port, 407), await serve(() => {})];
  silent.server.on('connect', () => {});
  for (const { address } of [refusing, silent]) {
    const VAULT_PROXY_ADDR = address.replace('//', '//me:proxy-password@');
    const home = homeWith({ VAULT_PROXY_ADDR, VAULT_CLIENT_TIMEOUT: '2s' });
    expectRefusal(home, await lend(home), `the proxy at ${new URL(address).host}`, ['proxy-password']);
  }
});
