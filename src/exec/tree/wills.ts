import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Will } from '../../scope.ts';

/** Wills hold secrets, so they wait unread in this pipe of the guard, and never reach an argument or a variable. */
const PIPE = 4;

/** Starts each will's program, which lies beside the guard's `script`. */
export function carryOutWills(script: string): void {
  const latest = new Map(readWills().map((will) => [will.id, will]));
  for (const { program, input } of latest.values()) {
    if (input === undefined) continue;
    spawn(process.execPath, [join(dirname(script), `${program}.cjs`)], { stdio: ['pipe', 'ignore', 'ignore'] })
      .on('error', () => {})
      .stdin.on('error', () => {})
      .end(JSON.stringify(input));
  }
}

function readWills(): Will[] {
  // What follows the last line end is empty, or was cut off by the kill.
  const lines = readFileSync(PIPE, 'utf8').split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line));
}
