import { setMaxListeners } from 'node:events';
import type { AcbError } from '../errors.ts';

/** Gives `work` a signal that aborts with `stop`, or with `late` as its reason once the seconds are over. */
export async function withDeadline<T>(
  stop: AbortSignal,
  seconds: number | undefined,
  late: AcbError,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const follow = () => controller.abort(stop.reason);
  const timer = seconds === undefined ? undefined : setTimeout(() => controller.abort(late), seconds * 1000);
  if (stop.aborted) follow();
  stop.addEventListener('abort', follow);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    stop.removeEventListener('abort', follow);
  }
}
