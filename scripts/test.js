// `npm test [-- <vitest arguments>]`: from a bare checkout to a verdict. A failed check counts as a failed test.
import { installAndBuild } from './steps/checkout.js';
import { testMatrix } from './steps/matrix.js';
import { getParts } from './steps/parts.js';
import { npm, run } from './steps/run.js';
import { runVitest } from './steps/vitest.js';
import { testWindows } from './steps/windows.js';

// A first argument of --windows runs the tests under Wine instead, --all runs both, and --matrix other Nodes and users.
const SUITES = { '--windows': [testWindows], '--matrix': [testMatrix], '--all': [testEverything, testWindows] };
const words = process.argv.slice(2);
const results = SUITES[words[0]]?.map((suite) => suite(words.slice(1))) ?? [testEverything(words)];
const passed = results.reduce((sum, result) => sum + result.passed, 0);
const failures = results.flatMap((result) => result.failures);
for (const failure of failures) console.log(`FAILED ${failure}`);
console.log(`${passed} passed, ${failures.length} failed`);
process.exitCode = failures.length === 0 ? 0 : 1;

function testEverything(args) {
  try {
    installAndBuild();
    const checks = ['lint', 'typecheck'].filter((script) => run(npm('run', '--silent', script)) !== 0);
    getParts();
    const tests = runVitest(args);
    return { ...tests, failures: [...checks.map((script) => `npm run ${script}`), ...tests.failures] };
  } catch (error) {
    return { passed: 0, failures: [`to prepare: ${error.message}`] };
  }
}
