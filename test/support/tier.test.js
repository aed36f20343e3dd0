import { expect, test } from 'vitest';
import { makeHome } from './home.js';
import { runHarness } from './rig/index.js';
import { startVault } from './vault.js';

const REFUSAL = 'Move it to a file named *.real.test.js';

test('a fast test cannot start Vault or a harness', async () => {
  await expect(startVault()).rejects.toThrow(REFUSAL);
  await expect(runHarness(makeHome(), 'claude', [])).rejects.toThrow(REFUSAL);
});

test('a fast test that starts Chromium fails, though it ignores the result', async ({ onTestFinished, task }) => {
  // This runs after the home's own check, and takes its failure back.
  onTestFinished(() => {
    expect(task.result.errors).toMatchObject([{ message: expect.stringContaining(REFUSAL) }]);
    Object.assign(task.result, { state: 'pass', errors: undefined });
  });
  await makeHome().run('chromium', ['--version']);
});
