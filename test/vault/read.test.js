import { test } from 'vitest';
import { credHome, expectRefusal, lend } from '../support/vault-cli.js';

test.each([
  [{ vault: 'kv' }, /<mount>\/<path>/],
  [{ vault: 'kv/a/../b' }, /<mount>\/<path>/],
  [{ vault: 'kv/app', mount: 'k' }, /first part of/],
  [{ vault: 'kv/app', field: undefined }, /needs field or fields/],
  [{ vault: 'kv/app', field: 'a', fields: ['b'] }, /cannot both be set/],
  [{ vault: 'kv/app', fields: ['a', 'a'] }, /twice/],
  [{ vault: 'kv/app', engine: 'kv3' }, /one of: kv2, kv1, dynamic/],
])('the manifest is refused for %j', async (app, words) => {
  const home = credHome({ app });
  expectRefusal(home, await lend(home), words);
});
