import fc from 'fast-check';
import { vi } from 'vitest';

// Files share a worker, and of its modules they keep only the installed packages.
vi.resetModules();

// A fixed seed keeps property tests repeatable; set SEED to explore.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 200) });
