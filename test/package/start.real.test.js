import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeHome } from '../support/home.js';
import { copyCheckout, runNpm } from './checkout.js';

const EXEC_OUTPUT = '[acb:API_TOKEN] has 41 characters';

test('npm start takes a bare checkout through the tour, browser included, and touches no real harness', async () => {
  const home = makeHome({ '.claude.json': '{}', 'codex/config.toml': '# mine\n' });
  const cwd = await copyCheckout(home);
  const before = home.snapshot();
  const env = { CODEX_HOME: home.path('codex'), XDG_CONFIG_HOME: home.path('config'), NODE_DISABLE_COMPILE_CACHE: '1' };
  const { exitCode, stdout, stderr } = await runNpm(home, ['start'], { cwd, env });
  expect(exitCode, stdout + stderr).toBe(0);
  const [, gaps, apply, green, exec] = stdout.split(/^\$ acb /m);
  expect(gaps).toMatch(/cred:demo.*absent/i);
  expect(apply).toContain('SKILL.md');
  expect(green).toMatch(/e2e:chromium( +ok){3}/);
  expect(green).toMatch(/cred:demo( +ok){3}/);
  expect(exec).toContain(EXEC_OUTPUT);
  expect(home.snapshot()).toEqual(before);
});

test('where there is no browser, the tour says so and goes on', async () => {
  const home = makeHome();
  const cwd = await copyCheckout(home, { installed: true });
  home.write(join(home.bin, 'sh'), '#!/bin/sh\nexec /bin/sh "$@"\n', 0o755);
  const { exitCode, stdout, stderr } = await home.run('node', ['scripts/start.js'], { cwd, env: { PATH: home.bin } });
  expect(exitCode, stdout + stderr).toBe(0);
  const [opening, ...steps] = stdout.split(/^\$ acb /m);
  expect(opening).toContain('no Chromium');
  expect(steps.join()).not.toContain('e2e:chromium');
  expect(stdout).toContain(EXEC_OUTPUT);
  expect(readdirSync(home.tmp)).toEqual([]);
});

test("npm start -- <verb> runs where npm was called, with the verb's own output and exit code", async () => {
  const home = makeHome({}, { env: { DEMO_TOKEN: 'made-up-token-4417' } });
  const checkout = await copyCheckout(home, { installed: true });
  const verb = ['exec', '-m', '../checkout/capabilities.toml', 'cred:demo', '--', 'sh', '-c', 'pwd; exit 7'];
  const result = await runNpm(home, ['--prefix', checkout, '--silent', 'start', '--', ...verb]);
  expect(result).toMatchObject({ exitCode: 7, stdout: `${home.cwd}\n` });
});
