import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PINS, pinnedHome, registry } from './pin.js';
import { check } from './support.js';

test('a version that does not exist fails with its cause, and leaves no install', async () => {
  const home = pinnedHome('9.9.9', (await registry()).url);
  const { exitCode, stdout, stderr } = await home.acb(['reconcile', '--apply']);
  expect(exitCode).toBe(1);
  expect(stdout + stderr).toContain('the registry has no such version');
  expect(readdirSync(home.path(PINS), { recursive: true })).toEqual([expect.stringMatching(/^e2e-web-\w+$/)]);
  expect((await check(home)).status).toBe('fail');
});
