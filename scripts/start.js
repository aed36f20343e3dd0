// `npm start` tours the main job. `npm start -- <verb> ...` runs acb itself, where npm was called.
import { installAndBuild } from './steps/checkout.js';
import { ACB, run } from './steps/run.js';
import { tour } from './steps/tour.js';

const args = process.argv.slice(2);
try {
  installAndBuild();
  if (args.length === 0) tour();
  else process.exitCode = run([...ACB, ...args], { cwd: process.env.INIT_CWD });
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}
