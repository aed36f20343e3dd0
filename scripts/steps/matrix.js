// The main tests on the later Nodes and, when root runs this, as an ordinary user.
import { delimiter, dirname, join } from 'node:path';
import { getNode, getParts } from './parts.js';
import { announce, must, ROOT } from './run.js';
import { runVitest } from './vitest.js';

const MAIN_TESTS =
  'cli e2e/doctor e2e/exec edit exec harnesses/main-job manifest mcp/local wiring doctor/doctor plugins provenance suite vault'
    .split(' ')
    .map((name) => `test/${name}`);
const NOBODY = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups', 'env', 'HOME=/nonexistent'];

export function testMatrix(args) {
  getParts();
  const settings = [22, 24].map((major) => ({ name: `Node ${major}`, node: getNode(major), prefix: [] }));
  if (process.getuid() === 0) settings.push({ name: 'not root', node: process.execPath, prefix: NOBODY });
  const results = settings.map(({ name, node, prefix }) => {
    announce(name);
    must([node, join(ROOT, 'dist/precompile.cjs')]);
    const starter = [...prefix, 'env', `PATH=${dirname(node)}${delimiter}${process.env.PATH}`, node];
    // An ordinary user cannot write into the checkout.
    const { passed, failures } = runVitest(
      ['--project=!wine', '--no-cache', '--configLoader=native', ...(args.length > 0 ? args : MAIN_TESTS)],
      starter,
    );
    return { passed, failures: failures.map((failure) => `${name}: ${failure}`) };
  });
  return {
    passed: results.reduce((sum, { passed }) => sum + passed, 0),
    failures: results.flatMap(({ failures }) => failures),
  };
}
