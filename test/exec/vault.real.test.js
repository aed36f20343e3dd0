import { afterAll, expect, test } from 'vitest';
import { MANIFEST, makeHome } from '../support/home.js';
import { startVault } from '../support/vault.js';
import { STEM } from './support.js';

const vault = await startVault();
afterAll(vault.stop);
const many = Object.fromEntries(Array.from({ length: 5 }, (_, index) => [`part${index}`, STEM.repeat(10_000)]));
await vault.put('kv/odd', { nul: `${STEM}\0end`, huge: STEM.repeat(20_000), plain: `${STEM}-plain`, ...many });
const { file } = await vault.appRole({ read: ['kv/odd'] });

function vaultHome(lines) {
  const table = `[capability."cred:v"]\nharnesses = ["claude"]\nvault = "kv/odd"\n${lines}`;
  return makeHome({ [MANIFEST]: table, '.config/acb/vault.env': file });
}

function expectRefusal(home, result, field) {
  expect(result).toMatchObject({ exitCode: 125, stdout: '' });
  expect(result.stderr).toMatch(new RegExp(`field ${field} of cred:v.*files = \\["${field}"]`, 's'));
  expect(result.stderr).not.toContain(STEM);
  expect(home.filesHolding(STEM)).toEqual([]);
}

test.each(['nul', 'huge'])('a %s value is refused by field name, and no file or token is left', async (field) => {
  const home = vaultHome(`fields = ["plain", "${field}"]\nfiles = ["plain"]`);
  const tokens = await vault.tokens();
  expectRefusal(home, await home.acb(['exec', 'cred:v', 'echo', 'ran']), field);
  expect(await vault.tokens()).toEqual(tokens);
});

test('values that are too large together are refused too', async () => {
  const home = vaultHome(`fields = ${JSON.stringify(Object.keys(many))}`);
  // The room for an environment is a quarter of the stack.
  expectRefusal(home, await home.run('sh', ['-c', 'ulimit -s 1600; acb exec cred:v echo ran']), 'part0');
});

test('as files, both arrive whole and are masked', async () => {
  const home = vaultHome('fields = ["nul", "huge"]\nfiles = ["nul", "huge"]');
  const result = await home.acb(['exec', 'cred:v', 'sh', '-c', 'wc -c < "$NUL"; wc -c < "$HUGE"; cat "$NUL" "$HUGE"']);
  expect(result.stdout).toBe(`${STEM.length + 4}\n${STEM.length * 20_000}\n[acb:NUL][acb:HUGE]`);
});
