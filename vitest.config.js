import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const REAL = 'test/**/*.real.test.js';
const WINE = 'test/windows/*.test.js';

const project = (name, options) => ({ extends: true, test: { name, ...options } });

export default defineConfig({
  test: {
    setupFiles: ['test/support/setup.js'],
    // Tests spend much of their time waiting. Many more workers than this starve a browser past acb's deadlines.
    maxWorkers: availableParallelism() + 1,
    // Real harnesses and browsers are slow to start on a busy machine.
    testTimeout: 300_000,
    hookTimeout: 120_000,
    projects: [
      project('fast', { include: ['test/**/*.test.js'], exclude: [REAL, WINE] }),
      project('real', { include: [REAL], exclude: [WINE] }),
      project('wine', {
        include: [WINE],
        globalSetup: ['test/windows/support/machine.js'],
        testTimeout: 600_000,
        expect: { poll: { timeout: 180_000 } },
      }),
    ],
  },
});
