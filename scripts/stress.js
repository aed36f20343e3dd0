// `npm run stress -- [--seed N] [adopt|applies|kills|execs]` runs test/stress at full size. `npm test` runs it small.
import { parseArgs } from 'node:util';
import { installAndBuild } from './steps/checkout.js';
import { runVitest } from './steps/vitest.js';

try {
  const { values, positionals } = parseArgs({ options: { seed: { type: 'string' } }, allowPositionals: true });
  const seed = values.seed ?? String(Date.now() % 1e9);
  installAndBuild();
  console.log(`seed ${seed}`);
  Object.assign(process.env, { ACB_STRESS: 'full', ACB_STRESS_SEED: seed });
  const { failures } = runVitest((positionals.length > 0 ? positionals : ['']).map((name) => `test/stress/${name}`));
  process.exitCode = failures.length > 0 ? 1 : 0;
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}
