import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { makeHome, ROOT } from './support/home.js';
import { startVault } from './support/vault.js';

const page = readFileSync(join(ROOT, 'docs/recipes.md'), 'utf8');
const [provision, gate] = [...page.matchAll(/```sh\n(.*?)```/gs)].map(([, script]) => script);

const vault = await startVault();
afterAll(vault.stop);

test('the provisioning script wires a new machine, and the gate passes until the wiring drifts', async () => {
  await vault.put('kv/backup', { password: 'made-up-backup-password' });
  const home = makeHome({
    '../work/capabilities.toml':
      '[capability."cred:backup"]\nharnesses = ["claude", "cron"]\nvault = "kv/backup"\nfield = "password"\n',
    '../work/vault.env': (await vault.appRole({ read: ['kv/backup'] })).file,
  });
  const exitOf = async (script) => (await home.run('sh', ['-c', script])).exitCode;
  expect([await exitOf(provision), await exitOf(provision), await exitOf(gate)]).toEqual([0, 0, 0]);
  const job = /crontab command: (.*) COMMAND/.exec((await home.acb(['doctor', '--harness', 'cron'])).stdout)[1];
  const { stdout } = await home.run('env', [
    '-i',
    `HOME=${home.dir}`,
    'PATH=/usr/bin:/bin',
    'sh',
    '-c',
    `${job} printenv PASSWORD`,
  ]);
  expect(stdout).toBe('[acb:PASSWORD]\n');
  rmSync(home.path('.claude/skills/cred-backup'), { recursive: true });
  expect(await exitOf(gate)).toBe(1);
});
