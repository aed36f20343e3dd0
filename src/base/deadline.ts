import { once, setMaxListeners } from 'node:events';

/**
 * Gives `work` a signal that aborts with `stop`, or once the seconds are over, with `late` as its reason. Not by
 * AbortSignal.any, which on Node 20 loses an AbortSignal.timeout to the garbage collector.
 */
export async function withDeadline<T>(
  { stop, seconds, late }: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const follow = () => controller.abort(stop?.reason);
  const timer = seconds === undefined ? undefined : setTimeout(() => controller.abort(late), seconds * 1000);
  if (stop?.aborted) follow();
  stop?.addEventListener('abort', follow);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    stop?.removeEventListener('abort', follow);
  }
}

interface Deadline {
  readonly stop: AbortSignal | undefined;
  readonly seconds: number | undefined;
  readonly late?: Error;
}

/** Gives undefined when the signal aborts first. */
export function unlessAborted<T>(signal: AbortSignal, promise: Promise<T>): Promise<T | undefined> {
  return Promise.race([promise, signal.aborted ? undefined : once(signal, 'abort').then(() => undefined)]);
}
