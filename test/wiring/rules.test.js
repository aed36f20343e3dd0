import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MANIFEST } from '../support/home.js';
import { CONFIGS, credTable, outcomes, parityHome } from '../support/parity.js';

const RULED = ['claude', 'opencode', 'codex', 'gemini'];
const SETTINGS = '.claude/settings.json';
const allowed = (harnesses, name, ...words) =>
  credTable(harnesses, name, `trusted_argv = ${JSON.stringify(['/bin/echo', ...words])}\nallow = true`);

test("rules follow the manifest, and leave the user's own as they were", async () => {
  const home = parityHome(['a', 'b', 'c'].map((name) => allowed(RULED, name, name)).join(''), {
    [SETTINGS]: '{ "permissions": { "allow": ["Read", "Bash(ls)"] } }',
    [CONFIGS.opencode]: '{"permission":{"bash":{"*":"ask"}}} // mine',
    '.gemini/.keep': '',
  });
  const before = home.userFiles();
  await home.apply();
  expect(home.readJson(SETTINGS).permissions.allow).toContain('Bash(acb exec cred:a -- /bin/echo a)');
  expect(outcomes(await home.apply())).toEqual([]);
  const manifest = home.read(MANIFEST);
  home.write(MANIFEST, allowed(RULED, 'a', 'changed') + credTable(RULED, 'b'));
  expect((await home.checks())['cred:a@codex'].verdict).toBe('present_broken');
  expect((await home.apply()).exitCode).toBe(0);
  expect(home.readJson(SETTINGS).permissions.allow).toEqual([
    'Read',
    'Bash(ls)',
    'Bash(acb exec cred:a -- /bin/echo changed)',
  ]);
  expect(home.filesHolding('/bin/echo b').filter((path) => !/\.bak-/.test(path))).toEqual([]);
  await home.acb(['install-harness', 'all', '--uninstall']);
  home.write(MANIFEST, manifest);
  expect(home.userFiles()).toEqual(before);
});

test("a rule stays acb's when opencode gains another config file", async () => {
  const [jsonc, mine] = [`${CONFIGS.opencode}c`, '{"permission":{"bash":{"*":"ask"}}} // mine'];
  const home = parityHome(allowed(['opencode'], 'a'), { [jsonc]: mine });
  rmSync(home.path(CONFIGS.opencode), { force: true });
  await home.apply();
  expect(home.read(jsonc)).toContain('acb exec cred:a');
  home.write(CONFIGS.opencode, '{}');
  expect(outcomes(await home.apply())).toEqual([]);
  expect((await home.checks())['cred:a@opencode'].verdict).toBe('present_ok');
  home.write(MANIFEST, credTable(['opencode'], 'a'));
  await home.apply();
  expect([home.read(jsonc), home.read(CONFIGS.opencode)]).toEqual([mine, '{}']);
});

test('no rule is written where it would cover more than the command', async () => {
  const home = parityHome(allowed(['claude', 'opencode'], 'a', '*') + allowed(['qwen'], 'b'), { '.qwen/.keep': '' });
  expect(outcomes(await home.apply()).filter((line) => line.includes('rule'))).toEqual(
    ['claude', 'opencode', 'qwen'].map((harness) => `${harness} keep_rule skipped`),
  );
  expect((await home.checks())['cred:a@claude']).toMatchObject({
    status: 'warn',
    detail: expect.stringMatching(/wildcard/),
  });
});

test("doctor warns of Codex's sandbox until a rule or a setting opens it", async () => {
  const home = parityHome(credTable(['codex']));
  const sandbox = async () => (await home.checks())['sandbox:codex'];
  const { status, fix } = await sandbox();
  expect(status).toBe('warn');
  const roots = /writable_roots = .*/.exec(fix)[0];
  home.write(CONFIGS.codex, `sandbox_mode = "workspace-write"\n[sandbox_workspace_write]\n${roots}\n`);
  expect((await sandbox()).detail).toMatch(/exec use the network$/);
  home.write(CONFIGS.codex, `${home.read(CONFIGS.codex)}network_access = true\n`);
  expect(await sandbox()).toBeUndefined();
  home.write(CONFIGS.codex, '');
  home.write(MANIFEST, allowed(['codex'], 'a'));
  expect(await sandbox()).toBeUndefined();
});

test("doctor warns when a harness's shell will not find acb", async () => {
  const home = parityHome(
    credTable(['claude', 'codex']),
    { '.profile': 'PATH=/nowhere\n' },
    { env: { SHELL: '/bin/sh' } },
  );
  const warned = async () => Object.keys(await home.checks()).filter((name) => name.startsWith('path:'));
  expect(await warned()).toEqual(['path:codex']);
  home.write('.profile', `PATH=${home.bin}\n`);
  expect(await warned()).toEqual([]);
  rmSync(`${home.bin}/acb`);
  expect(await warned()).toEqual(['path:claude', 'path:codex']);
});
