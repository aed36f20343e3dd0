import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  test: {
    ...base.test,
    include: ['test/windows/*.test.js'],
    exclude: [],
    globalSetup: ['test/windows/support/machine.js'],
    expect: { poll: { timeout: 60_000 } },
  },
});
