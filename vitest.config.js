import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    exclude: ['test/windows/**'],
    setupFiles: ['test/support/setup.js'],
    // Real harnesses and browsers are slow to start on a busy machine.
    testTimeout: 300_000,
    hookTimeout: 120_000,
  },
});
