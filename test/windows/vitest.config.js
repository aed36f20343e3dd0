import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  test: {
    ...base.test,
    include: ['test/windows/*.test.js'],
    exclude: [],
    globalSetup: ['test/windows/support/machine.js'],
    // Only after a crash of Wine's own server. A wrong result is never tried again.
    retry: { count: 2, condition: /Wine gave no result/ },
    expect: { poll: { timeout: 60_000 } },
  },
});
