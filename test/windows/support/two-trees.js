// Runs on Windows: holds two commands at once, as a long-lived acb does. It ends the first when both are ready, says
// so in the file `ended`, and ends the second once the file `go` exists.
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { openTree } from '../../../src/process/tree.ts';

const host = { platform: process.platform, env: process.env, node: process.execPath, entry: process.argv[1] };

async function start(cwd) {
  const tree = await openTree(host, { marker: cwd, mustHold: true });
  const argv = ['node', '..\\parent.cjs'];
  const child = tree.spawn({ program: host.node, argv, env: process.env, stdio: ['ignore', 'pipe', 'inherit'], cwd });
  await once(child.stdout, 'data');
  return tree;
}

Promise.all(['first', 'second'].map(start)).then(async ([first, second]) => {
  const survivors = await first.end();
  first.release();
  writeFileSync('ended', JSON.stringify(survivors));
  while (!existsSync('go')) await new Promise((resolve) => setTimeout(resolve, 50));
  await second.end();
  second.release();
});
