// Wine's taskkill cannot end a tree, so this runs on the host, where a script stands in for the program.
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { Taskkill } from '../../src/process/windows/taskkill.ts';
import { makeHome } from '../support/home.js';

const IDLE = { file: process.execPath, args: ['-e', 'setTimeout(() => {}, 60_000)'], options: { stdio: 'ignore' } };

test("the system folder's taskkill is asked to end the tree by force", async () => {
  const home = makeHome();
  const script = '[ "$1" = "/?" ] && echo "TASKKILL [/T] [/F]" && exit; echo "$@" > "$0.args"; kill -TERM "$2"';
  home.write('taskkill.exe', `#!/bin/sh\n${script}\n`, 0o755);
  const taskkill = new Taskkill(home.dir);
  expect(taskkill.isUsable()).toBe(true);
  const child = taskkill.spawn(IDLE);
  await Promise.all([once(child, 'exit'), taskkill.end()]);
  expect(child.signalCode).toBe('SIGTERM');
  expect(home.read('taskkill.exe.args')).toBe(`/PID ${child.pid} /T /F\n`);
});
