import { afterAll, expect, test } from 'vitest';
import { identityFile, startVault } from '../support/vault.js';
import { CANARY, credHome } from '../support/vault-cli.js';
import { relayTo, serve } from '../support/vault-wire.js';

const vault = await startVault();
afterAll(vault.stop);

test('it fetches from Vault and revokes its token, issues no dynamic secret, and spares identity files', async () => {
  const role = await vault.appRole({ read: ['kv/app'] });
  await vault.put('kv/app', { password: CANARY, login: role.secretId, user: 'public-name' });
  const front = await serve(relayTo(vault));
  const identity = `${role.file}\n${identityFile({ VAULT_ADDR: front.address })}`.replace(/^VAULT_ADDR=.*\n/m, '');
  const creds = {
    app: { vault: 'kv/app', fields: ['password', 'login', 'user'], public: ['user'], env_prefix: 'APP' },
    lease: { vault: 'database/creds/app', engine: 'dynamic' },
  };
  const home = credHome(creds, identity, {
    '.claude/vault.env': identity,
    '.claude/a.jsonl': `public-name\n${CANARY}`,
  });

  const { json } = await home.json(['scan']);
  expect(json).toMatchObject({ complete: true, rotate: ['cred:app'], skipped: [{ capability: 'cred:lease' }] });
  expect(json.finds).toMatchObject([{ field: 'password', file: home.path('.claude/a.jsonl'), line: 2 }]);
  expect((await home.json(['scan', 'cred:lease'])).json).toMatchObject({ ok: false, complete: false });
  const asked = front.requests.map(({ url }) => url);
  expect(asked.at(-1)).toBe('/v1/auth/token/revoke-self');
  expect(asked.join()).not.toContain('database');
});
