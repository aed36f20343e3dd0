import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseManifest } from '../../src/manifest/parse.ts';
import { MANIFEST, makeHome } from '../support/home.js';
import { library } from './support.js';

const table = (name, more = '') => `[capability."cred:${name}"]\nsource = "env"\nfrom_env = "TOKEN"\n${more}\n`;

test('loading a manifest does not look for harnesses, or add them to what is approved', () => {
  const registry = { ...library, defaultHarnesses: () => expect.unreachable() };
  const { document } = parseManifest(table('a'), registry, { path: 'm.toml', trusted: true });
  expect(document.capability['cred:a']).toEqual({ source: 'env', from_env: 'TOKEN' });
});

test('no list means each installed harness that is proven, and an empty one none', async () => {
  const home = makeHome(
    { [MANIFEST]: table('a') + table('b', 'harnesses = []'), '.hermes/x': '' },
    { env: { TOKEN: 'made-up-token' } },
  );
  expect((await home.acb(['doctor'])).stdout).toMatch(/no harness is installed/);
  expect((await home.acb(['install-harness', 'claude'])).exitCode).toBe(0);
  home.write('.codex/config.toml', '');
  const { json } = await home.json(['list']);
  expect(json.capabilities.map(({ harnesses }) => harnesses)).toEqual([['claude', 'codex'], []]);
  expect((await home.json(['shims'])).json.gap).toEqual(['cred-a']);
  expect((await home.json(['install-harness', 'all'])).json.results.map(({ harness }) => harness)).toEqual([
    'claude',
    'codex',
  ]);
  expect(['a', 'b'].map((name) => existsSync(home.path(`.claude/skills/cred-${name}`)))).toEqual([true, false]);
});
