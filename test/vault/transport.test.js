import { expect, test } from 'vitest';
import { freePort, identityFile } from '../support/vault.js';
import { credHome, expectNoLeak, expectRefusal, lend } from '../support/vault-cli.js';
import { sendJson, serve } from '../support/vault-wire.js';

const SECRET_ID = 'made-up-secret-id-5521';
const homeAt = (VAULT_ADDR, more) =>
  credHome(
    { app: { vault: 'kv/app' } },
    identityFile({ VAULT_ROLE_ID: 'made-up-role', VAULT_SECRET_ID: SECRET_ID, VAULT_ADDR, ...more }),
  );

test.each([
  [503, 3, /is failing \(status 503\)/],
  [429, 3, /is limiting requests/],
  [500, 1, /is failing \(status 500\)/],
  [400, 1, /rejected the AppRole login/],
  [403, 1, /rejected the AppRole login/],
])("a login that gets %i is tried %i times, and the server's words are not shown", async (status, tries, words) => {
  const server = await serve(({ body }, response) => sendJson(response, status, { errors: [body] }));
  const home = homeAt(server.address);
  expectRefusal(home, await lend(home), words, [SECRET_ID]);
  expect(server.requests).toHaveLength(tries);
});

test('a reply that drips for ever meets the deadline', async () => {
  const server = await serve((_, response) => {
    const drip = setInterval(() => response.write(' '), 20);
    response.on('close', () => clearInterval(drip));
  });
  const home = homeAt(server.address, { VAULT_CLIENT_TIMEOUT: '1' });
  expectRefusal(home, await lend(home), /is hung/, [SECRET_ID]);
});

test('a Vault that is down is a fault worth trying again', async () => {
  const home = homeAt(`http://127.0.0.1:${await freePort()}`);
  const result = await home.json(['exec', 'cred:app', '--', 'true']);
  expect(result.json.error).toMatchObject({ retryable: true, message: expect.stringMatching(/is down.*refused/) });
  expectNoLeak(home, result, [SECRET_ID]);
});
