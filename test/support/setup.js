import fc from 'fast-check';

// A fixed seed keeps property tests repeatable; set SEED to explore.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 200) });
