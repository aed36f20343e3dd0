import { expect, test } from 'vitest';
import { DAEMON, PARENT } from './support/family.js';
import {
  capability,
  ENTRY,
  ENTRY_WITHOUT_KOFFI,
  envCredential,
  isListening,
  MANIFEST,
  makeUser,
  NODE,
  SECRET,
  suiteCredential,
} from './support/user.js';

const env = { BOT_SOURCE: SECRET };

function family(manifest = envCredential()) {
  const user = makeUser({ [MANIFEST]: manifest, 'work/daemon.cjs': DAEMON, 'work/parent.cjs': PARENT });
  return { user, isDaemonAlive: () => isListening(user.read('work/port')) };
}

test('without acb, the grandchild outlives its parents', async () => {
  const { user, isDaemonAlive } = family();
  await user.run([NODE, 'parent.cjs', 'exit']);
  expect(await isDaemonAlive()).toBe(true);
});

test('a timeout ends the orphaned grandchild of a suite exec', async () => {
  const { user, isDaemonAlive } = family();
  const ref = await user.protect(SECRET);
  let result;
  // On a busy machine a short limit ends the tree before it has a grandchild, which proves nothing.
  for (const timeout_seconds of [4, 20, 120]) {
    user.remove('work/port');
    user.write(MANIFEST, suiteCredential(ref, [NODE, 'parent.cjs'], { timeout_seconds }));
    result = await user.acb(['exec', 'cred:bot']);
    expect(result).toMatchObject({ exitCode: 124, stderr: expect.stringContaining('timed out') });
    if (result.stdout) break;
  }
  expect(result.stdout).toBe('ready\n');
  await expect.poll(isDaemonAlive).toBe(false);
});

test('the exit of the command ends its tree, and its code is passed on', async () => {
  const { user, isDaemonAlive } = family();
  const result = await user.acb(['exec', 'cred:bot', '--', 'node', 'parent.cjs', 'exit'], { env });
  expect(result).toEqual({ exitCode: 7, stdout: 'ready\n', stderr: '' });
  await expect.poll(isDaemonAlive).toBe(false);
});

test('killing acb ends the tree and removes delivered files', async () => {
  const { user, isDaemonAlive } = family(envCredential({ files: ['password'] }));
  const running = user.acb(['exec', 'cred:bot', '--', 'node', 'parent.cjs'], { env, killFile: user.path('kill') });
  await expect.poll(() => user.has('work/port')).toBe(true);
  expect(await isDaemonAlive()).toBe(true);
  expect(user.filesHolding(SECRET)).toEqual(['PASSWORD']);
  user.write('kill', '');
  await running;
  await expect.poll(isDaemonAlive).toBe(false);
  await expect.poll(() => user.list('AppData/Local/Temp')).toEqual([]);
});

test('without koffi, a plain credential runs with a warning, and a timeout still ends the command', async () => {
  const { user } = family(envCredential({ timeout_seconds: 1 }));
  const args = ['exec', 'cred:bot', '--', 'node', '-e', 'setInterval(() => {}, 1000)'];
  const result = await user.acb(args, { env, entry: ENTRY_WITHOUT_KOFFI });
  expect(result).toMatchObject({ exitCode: 124, stderr: expect.stringContaining('nothing cleans up') });
});

// Killing this process instead meets Wine's fault (support/family.js), through a gate's dead console host.
test('two trees of one process end apart', async () => {
  const user = makeUser({
    'work/parent.cjs': PARENT,
    'work/first/daemon.cjs': DAEMON,
    'work/second/daemon.cjs': DAEMON,
  });
  const alive = () => Promise.all(['first', 'second'].map((name) => isListening(user.read(`work/${name}/port`))));
  const running = user.acb([], { entry: ENTRY.replace('acb.cjs', 'two-trees.cjs') });
  await expect.poll(() => user.read('work/ended')).toBe('[]');
  await expect.poll(alive).toEqual([false, true]);
  user.write('work/go', '');
  expect(await running).toMatchObject({ exitCode: 0, stderr: '' });
  await expect.poll(alive).toEqual([false, false]);
});

test('with no credential, what the command started outlives its exit', async () => {
  const { user, isDaemonAlive } = family(capability('mcp:tool', { command: [NODE, 'parent.cjs', 'exit'] }));
  expect(await user.acb(['exec', 'mcp:tool'])).toMatchObject({ exitCode: 7, stderr: '' });
  expect(await isDaemonAlive()).toBe(true);
});
