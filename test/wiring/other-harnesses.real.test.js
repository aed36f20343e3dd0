import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { browserTable, credTable, parityHome } from '../support/parity.js';

test('hermes is wired only by name, in its active profile, and its YAML is given back', async () => {
  const config = '.hermes/profiles/work/config.yaml';
  const yaml = '# mine\nmodel: &m x\nverbose: yes\nmcp_servers:\n  a: {command: a}\n';
  const home = parityHome(browserTable(['hermes']), { '.hermes/active_profile': 'work\n', [config]: yaml });
  expect((await home.json(['install-harness', 'all'])).json.results).toEqual([]);
  expect((await home.json(['install-harness', 'hermes'])).json.status).toBe('installed');
  expect(parse(home.read(config)).mcp_servers['e2e-web']).toEqual({
    command: expect.any(String),
    args: expect.arrayContaining(['e2e:web']),
  });
  expect(existsSync(home.path('.hermes/profiles/work/skills/e2e-web/SKILL.md'))).toBe(true);
  await home.acb(['install-harness', 'hermes', '--uninstall']);
  expect(home.read(config)).toBe(yaml);
});

test.each([
  ['gemini', '.gemini/settings.json', '{"mcp":{"excluded":["e2e-web"]}}', 'mcp.excluded'],
  ['gemini', '.gemini/mcp-server-enablement.json', '{"e2e-web":{"enabled":false}}', 'enablement'],
  ['qwen', '.qwen/settings.json', '{"mcp":{"allowed":["other"]}}', 'mcp.allowed'],
])('%s: a server that %s switches off is broken', async (harness, file, text, cause) => {
  const home = parityHome(browserTable([harness]), { [file]: text });
  const { json } = await home.json(['install-harness', harness]);
  expect(json).toMatchObject({
    status: 'degraded',
    checks: [{ status: 'present_broken', detail: expect.stringContaining(cause) }],
  });
});

test('cron is checked in its bare environment, and the crontab command works there', async () => {
  const home = parityHome(credTable(['cron']) + browserTable(['cron']), {}, { name: '100% home' });
  const checks = await home.checks();
  expect(checks['cred:demo@cron']).toMatchObject({
    verdict: 'present_broken',
    detail: expect.stringContaining('DEMO_SOURCE'),
  });
  const line = /crontab command: (.*) COMMAND/.exec(checks['e2e:web@cron'].detail)[1];
  expect(line).not.toMatch(/[^\\]%/);
  const job = `${line.replaceAll('\\%', '%')} printenv ACB_E2E_CAPABILITY`;
  const { stdout } = await home.run('env', ['-i', `HOME=${home.dir}`, 'PATH=/usr/bin:/bin', 'sh', '-c', job]);
  expect(stdout).toBe('e2e:web\n');
  const { json, exitCode } = await home.json(['install-harness', 'cron']);
  expect([exitCode, json.status]).toEqual([1, 'unsupported']);
});
