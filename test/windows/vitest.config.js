import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  test: {
    ...base.test,
    include: ['test/windows/*.test.js'],
    exclude: [],
    globalSetup: ['test/windows/support/machine.js'],
    maxWorkers: 2,
    testTimeout: 600_000,
    expect: { poll: { timeout: 180_000 } },
  },
});
