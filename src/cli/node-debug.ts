import { stripVTControlCharacters } from 'node:util';

/**
 * Under NODE_DEBUG, Node prints each child's environment and the bytes of each stream. It reads that variable before
 * any of acb runs, so its lines can only be dropped on their way out. A command keeps the variable, and is masked.
 */
export function dropNodeDebugLines(stderr: NodeJS.WriteStream): void {
  const isDebug = new RegExp(`^[\\w:-]+ ${process.pid}: `);
  const write = stderr.write.bind(stderr) as (...args: unknown[]) => boolean;
  stderr.write = (chunk: unknown, ...rest: unknown[]) =>
    (typeof chunk === 'string' && isDebug.test(stripVTControlCharacters(chunk.slice(0, 80)))) || write(chunk, ...rest);
}
