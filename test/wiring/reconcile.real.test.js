import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MANIFEST, makeHome } from '../support/home.js';
import { browserTable, CONFIGS, parityHome, THREE } from '../support/parity.js';

test('a config that does not parse is refused, and the other harnesses get done', async () => {
  const torn = '{"mcp":{"mine":{"command":["mi';
  const home = parityHome(browserTable(), { [CONFIGS.opencode]: torn });
  const result = await home.apply();
  expect(result.exitCode).toBe(1);
  expect(home.read(CONFIGS.opencode)).toBe(torn);
  expect(result.stdout).not.toContain('mine');
  expect(result.json.actions.find((action) => action.status === 'failed').detail).toMatch(/line 1|:1:\d+/);
  const checks = await home.checks();
  expect(THREE.map((name) => checks[`e2e:web@${name}`].verdict)).toEqual([
    'present_ok',
    'present_broken',
    'present_ok',
  ]);
});

test.each([
  ['CLAUDE_CONFIG_DIR', 'd', 'claude', 'd/.claude.json'],
  ['ACB_CLAUDE_SETTINGS', 'd/settings.json', 'claude', 'd/.claude.json'],
  ['CODEX_HOME', 'd', 'codex', 'd/config.toml'],
  ['ACB_CODEX_HOME', 'd', 'codex', 'd/config.toml'],
  ['ACB_OPENCODE_CONFIG', 'd/mine.json', 'opencode', 'd/mine.json'],
])('%s moves the wiring', async (variable, value, harness, config) => {
  const home = makeHome({ [MANIFEST]: browserTable([harness]) });
  await home.acb(['install-harness', harness], { env: { [variable]: home.path(value) } });
  expect(home.read(config)).toContain('e2e-web');
  expect(home.read('d/skills/e2e-web/SKILL.md')).toContain('acb exec e2e:web');
  expect(readdirSync(home.dir).sort()).toEqual(['.config', '.local', 'd']);
});
