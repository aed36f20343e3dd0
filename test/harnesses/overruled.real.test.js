// A permission rule beside the user's own: doctor's word on it, and what the real harness then does.
import { expect, test } from 'vitest';
import { CONFIGS, credTable, parityHome } from '../support/parity.js';
import { runHarness, shell } from '../support/rig/index.js';

const COMMAND = 'acb exec cred:demo -- /bin/true';
const manifest = (harness) => credTable([harness], 'demo', 'trusted_argv = ["/bin/true"]\nallow = true');
const checkOf = async (home, harness) => (await home.checks())[`cred:demo@${harness}`];

test.each([
  ['claude', '../work/.claude/settings.json', { permissions: { ask: ['Bash(acb:*)'] } }],
  ['opencode', '../work/opencode.json', { permission: { bash: { 'acb *': 'deny' } } }],
])('%s: a rule that another setting wins over is broken', async (harness, file, settings) => {
  const home = parityHome(manifest(harness), { [file]: JSON.stringify(settings) });
  await home.apply();
  expect(await checkOf(home, harness)).toMatchObject({
    verdict: 'present_broken',
    detail: expect.stringContaining(home.path(file)),
  });
  const { model } = await runHarness(home, harness, [shell(COMMAND)], { permissive: false });
  expect(model.outputs).toHaveLength(1);
  expect(home.events().filter(({ action }) => action === 'exec')).toEqual([]);
});

test('opencode: no rule is written that would give back a shell which the user took away', async () => {
  const config = '{"tools":{"bash":false}}';
  const home = parityHome(manifest('opencode'), { [CONFIGS.opencode]: config });
  await home.apply();
  expect(home.read(CONFIGS.opencode)).toBe(config);
  expect(await checkOf(home, 'opencode')).toMatchObject({
    verdict: 'unknown',
    detail: expect.stringContaining('tools.bash'),
  });

  home.editJson(CONFIGS.opencode, (document) =>
    Object.assign(document, { permission: { bash: { [COMMAND]: 'allow' } } }),
  );
  expect((await checkOf(home, 'opencode')).verdict).toBe('present_broken');
  const { model } = await runHarness(home, 'opencode', [shell('echo any$((1+1))')], { permissive: false });
  expect(model.outputs).toEqual([expect.stringContaining('any2')]);
});
