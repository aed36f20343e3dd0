// The side of a relay that faces the command.
import { createHash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo, Server, Socket } from 'node:net';
import { wrapError } from '../../../src/base/errors.ts';
import type { Job } from './relay.ts';

/**
 * Has the server listen on a free port of 127.0.0.1, which it gives, or else at `path`. It drops connections past the
 * limit, and ends all with the scope. A socket's error closes that socket only.
 */
export async function listen(
  job: Pick<Job, 'id' | 'scope' | 'limits' | 'count'>,
  server: Server,
  path?: string,
): Promise<number> {
  const open = new Set<Socket>();
  server.maxConnections = job.limits.connections;
  server.on('drop', () => job.count('refusal'));
  server.prependListener('connection', (socket: Socket) => {
    open.add(socket);
    socket.on('error', () => socket.destroy()).on('close', () => open.delete(socket));
  });
  // A failed accept must not end the process.
  server.on('error', () => {});
  job.scope.defer(() => {
    server.close();
    for (const socket of open) socket.destroy();
  });
  try {
    await once(server.listen(path ? { path } : { host: '127.0.0.1', port: 0 }), 'listening');
  } catch (error) {
    const hint = 'A sandbox may forbid it: run the command outside.';
    throw wrapError('EXEC_ERROR', `the relay of ${job.id} cannot listen on ${path ?? 'loopback'}`, error, hint);
  }
  return path ? 0 : (server.address() as AddressInfo).port;
}

/** Its time does not tell how much of a guess was right. */
export function isPlaceholder(given: string | Uint8Array, placeholder: string): boolean {
  const digest = (data: string | Uint8Array) => createHash('sha256').update(data).digest();
  return timingSafeEqual(digest(given), digest(placeholder));
}
