import { constants } from 'node:os';
import { AcbError } from '../base/errors.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Turns a signal into `stop`, so that `work` can revoke its tokens and end its processes before acb exits. */
export async function interruptible<T>(work: (stop: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const interrupt = (signal: NodeJS.Signals) => {
    const exitCode = 128 + constants.signals[signal];
    controller.abort(new AcbError('INTERRUPTED', `interrupted by ${signal}`, { exitCode }));
  };
  for (const signal of SIGNALS) process.once(signal, interrupt);
  try {
    return await work(controller.signal).finally(() => controller.signal.throwIfAborted());
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}
