import { spawnSync } from 'node:child_process';
import { closeSync, constants, openSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { isRunnable } from '../programs.ts';

/** By full path: the caller's PATH must not choose a program that acb runs beside a secret. */
const MKFIFO = ['/usr/bin/mkfifo', '/bin/mkfifo', '/run/current-system/sw/bin/mkfifo'];

export interface Pipe {
  readonly reader: Socket;
  /** The child's end, which acb closes once the child has it. */
  readonly writer: number;
}

/**
 * Real pipes, or none where the system cannot make them. Node's own `pipe` is a socket pair, on which a child's
 * `> /dev/stderr` fails, and Node has no call that makes a pipe.
 */
export function makePipes(folder: string | undefined, count: number): Pipe[] {
  const mkfifo = MKFIFO.find(isRunnable);
  if (!folder || !mkfifo || count === 0) return [];
  const paths = Array.from({ length: count }, (_, index) => join(folder, `pipe-${index}`));
  if (spawnSync(mkfifo, paths, { env: {}, stdio: 'ignore' }).status !== 0) return [];
  return paths.map((path) => {
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writer = openSync(path, constants.O_WRONLY);
    unlinkSync(path);
    return { reader: new Socket({ fd, readable: true, writable: false }), writer };
  });
}

export function closeWriters(pipes: readonly Pipe[]): void {
  for (const { writer } of pipes) closeSync(writer);
}
