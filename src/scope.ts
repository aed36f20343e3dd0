/** One run of probes, or one checkout: what its parts share, when it gives up, and what must be undone after it. */
export class Scope {
  readonly #shared = new Map<string, unknown>();
  readonly #cleanups: (() => unknown)[] = [];

  /** `signal` aborts at the deadline or on an interrupt. Work must then end promptly and say what it waited for. */
  constructor(readonly signal: AbortSignal) {}

  /** Makes a thing once per key, so that many capabilities share one login or one browser launch. */
  once<T>(key: string, make: () => T): T {
    if (!this.#shared.has(key)) this.#shared.set(key, make());
    return this.#shared.get(key) as T;
  }

  /** Registers work for `close`. It must bound its own time: `signal` may have aborted by then. */
  defer(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup);
  }

  /** Runs every cleanup, side by side, and returns the errors of those that failed. */
  async close(): Promise<unknown[]> {
    const results = await Promise.allSettled(this.#cleanups.splice(0).map(async (cleanup) => cleanup()));
    return results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  }
}
