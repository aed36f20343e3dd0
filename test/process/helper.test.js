import { expect, test } from 'vitest';
import { runHelper } from '../../src/process/helper.ts';
import { MANIFEST, makeHome } from '../support/home.js';
import { isAlive } from '../support/processes.js';

const sh = (script, more = {}) => runHelper({ argv: ['/bin/sh', '-c', script], env: {}, seconds: 20, ...more });

test('a helper gets its input and only the variables given, and has no terminal', async () => {
  const result = await sh('cat; echo "$A$HOME" >&2; true </dev/tty || exit 3', { input: 'in\n', env: { A: 'a' } });
  expect(result.outcome).toBe('failed');
  expect(result.stdout.toString()).toBe('in\n');
  expect(result.stderr).toMatch(/^a\n.*tty/);
});

test('one that is late is ended with all that it started, a daemon and a deaf child included', async () => {
  const script = '(setsid sleep 60 & echo $!); sh -c "trap \'\' TERM; exec sleep 60" & echo $!; wait';
  const { outcome, stdout } = await sh(script, { seconds: 1 });
  const pids = stdout.toString().trim().split('\n').map(Number);
  expect([outcome, pids.length]).toEqual(['late', 2]);
  expect(pids.filter(isAlive)).toEqual([]);
});

test('a daemon that holds its output neither holds up a helper that is done, nor is ended', async () => {
  const { outcome, stdout } = await sh('sleep 60 & echo $!');
  const pid = Number(stdout.toString());
  expect([outcome, isAlive(pid)]).toEqual(['ok', true]);
  process.kill(pid);
});

test('endless output ends it', async () => {
  const { outcome, stdout } = await sh('exec yes');
  expect(outcome).toBe('overflow');
  expect(stdout.length).toBeLessThanOrEqual(2 ** 20);
});

test('a program that cannot start has failed, and a signal to stop ends one that runs', async () => {
  expect(await runHelper({ argv: ['/nonexistent'], env: {}, seconds: 20 })).toMatchObject({
    outcome: 'failed',
    exitCode: undefined,
  });
  expect((await sh('sleep 60', { stop: AbortSignal.timeout(50) })).outcome).toBe('late');
});

test('Ctrl-C ends an installer along with acb', async () => {
  const home = makeHome({
    [MANIFEST]: '[capability."e2e:web"]\nharnesses = ["claude"]\npin = "0.0.41"\n',
    '.claude/.keep': '',
    pid: '',
  });
  home.write(`${home.bin}/npm`, '#!/bin/sh\necho $$ > ~/pid; exec sleep 300', 0o755);
  const acb = home.acb(['reconcile', '--apply']);
  await expect.poll(() => home.read('pid'), { timeout: 60_000 }).toMatch(/\n/);
  acb.kill('SIGINT');
  expect((await acb).failed).toBe(true);
  await expect.poll(() => isAlive(home.read('pid')), { timeout: 10_000 }).toBe(false);
});
