import { expect, test } from 'vitest';
import { startKeyring } from '../support/keyring.js';
import { CANARY, credHome, lend } from '../support/vault-cli.js';

test("exec lends acb's own item, and one that another tool stored", async () => {
  const home = credHome({
    app: { source: 'keyring', field: undefined },
    old: { source: 'keyring', field: 'token', service: 'example.test', account: 'me' },
  });
  const keyring = await startKeyring(home);
  await keyring.put('cred:app/password', CANARY);
  await keyring.put('me', 'two\nlines é', 'example.test');
  const result = await lend(home, ['cred:app', 'cred:old']);
  expect(result).toMatchObject({ stderr: '', got: { PASSWORD: CANARY, TOKEN: 'two\nlines é' } });
});
