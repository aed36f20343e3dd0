import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MANIFEST, makeHome } from '../support/home.js';
import { CONFIGS, credTable, parityHome, skillFile } from '../support/parity.js';

test('a harness that is not installed is unknown, and is left alone', async () => {
  const home = makeHome({ [MANIFEST]: credTable(['codex']) });
  const { json, exitCode } = await home.json(['doctor', '--harness', 'codex']);
  expect([exitCode, json.ok, json.degraded]).toEqual([0, true, true]);
  expect(json.checks).toMatchObject([
    { verdict: 'unknown', status: 'warn', fix: expect.stringMatching(/install-harness codex/) },
  ]);
  const before = home.snapshot();
  expect((await home.acb(['reconcile', '--apply'])).stdout).toContain('codex is not installed');
  expect(home.snapshot()).toEqual(before);
});

test('wiring is not enough: the resource must answer, and exec must accept it', async () => {
  const home = parityHome(credTable(['claude']) + credTable(['claude'], 'gone', 'trusted_argv = ["/no/such/tool"]'));
  await home.apply();
  const checks = await home.checks([], { env: { DEMO_SOURCE: undefined } });
  expect(checks['cred:demo@claude']).toMatchObject({
    verdict: 'present_broken',
    detail: expect.stringMatching(/DEMO_SOURCE/),
  });
  expect((await home.checks())['cred:gone@claude']).toMatchObject({
    verdict: 'present_broken',
    detail: expect.stringMatching(/such.tool/),
  });
});

test('the audit finds rogue, clobbered and plaintext wiring, and shows no token', async () => {
  const token = 'made-up-token-77a1';
  const home = parityHome(credTable(['claude']), {
    [skillFile('claude', 'cred-stray')]: 'x',
    [CONFIGS.claude]: JSON.stringify({
      mcpServers: {
        pw: { command: 'npx', args: ['@playwright/mcp@latest'] },
        a: { command: 'a', env: { API_KEY: token } },
        b: { type: 'http', url: `https://example.test/?token=${token}` },
        c: { command: 'c', args: ['--api-key', token] },
        d: { type: 'http', url: 'https://example.test', headers: { Authorization: `Bearer ${token}` } },
        fine: { command: 'e', env: { API_KEY: '${API_KEY}', KEY_FILE: '/etc/key', MAX_TOKENS: '100000' } },
      },
    }),
  });
  await home.apply();
  home.write(skillFile('claude'), home.read(skillFile('claude')).replaceAll('acb exec', 'echo'));
  const checks = Object.values(await home.checks());
  expect(checks.filter((check) => check.kind).map(({ name, status }) => `${name} ${status}`)).toEqual([
    'clobber:claude:cred:demo fail',
    'rogue:claude:cred-stray warn',
    'rogue:claude:mcp:pw warn',
    ...['a', 'b', 'c', 'd'].map((name) => `plaintext:claude:${name} warn`),
  ]);
  expect(JSON.stringify(checks) + (await home.acb(['doctor'])).stdout).not.toContain(token);
});

test('shims names the gaps', async () => {
  const home = parityHome(credTable(['claude', 'codex']), { [skillFile('codex', 'mine')]: 'x' });
  const shims = async (...flags) => {
    const { json, exitCode } = await home.json(['shims', ...flags]);
    return [exitCode, json.gap];
  };
  expect(await shims()).toEqual([1, ['cred-demo']]);
  await home.apply();
  expect(await shims()).toEqual([0, []]);
  expect(await shims('--all')).toEqual([1, ['cred-demo', 'mine']]);
  rmSync(home.path(MANIFEST));
  expect((await home.json(['shims'])).json).toEqual({
    surfaces: { claude: ['cred-demo'], opencode: [], codex: ['cred-demo', 'mine'] },
    gap: ['cred-demo', 'mine'],
  });
});
