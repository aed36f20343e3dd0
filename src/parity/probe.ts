// Asks providers whether their resources answer: side by side, and within one deadline.
import { setMaxListeners } from 'node:events';
import { AcbError, reasonOf } from '../errors.ts';
import { checkCapability } from '../exec/check.ts';
import { Scope } from '../scope.ts';
import type { Adapter } from './adapter.ts';
import { asCaller } from './callers.ts';
import type { Desired, Wanted } from './desired.ts';
import type { Context, Health } from './provider.ts';

/** With the grace and the cleanup after it, doctor ends within ten seconds. */
const DEADLINE_MS = 7_500;
const GRACE_MS = 700;

export type Prober = (wanted: Wanted, adapter: Adapter) => Promise<Health>;

/** `stop` ends the probes early; what they made is undone either way. */
export async function withProber<T>(
  desired: Desired,
  stop: AbortSignal,
  work: (probe: Prober) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  setMaxListeners(0, deadline.signal);
  let timer = setTimeout(() => deadline.abort(), DEADLINE_MS);
  stop.addEventListener('abort', () => deadline.abort());
  const overdue = new Promise<Health>((resolve) => {
    deadline.signal.addEventListener('abort', () => {
      clearTimeout(timer);
      timer = setTimeout(resolve, GRACE_MS, { state: 'broken', detail: 'its check gave no answer in time' });
    });
  });

  const scopes = new Map<unknown, Scope>();
  const contexts = new Map<Adapter, Context>();
  const contextFor = (adapter: Adapter): Context => {
    const env = adapter.environment?.(desired.host);
    // What was learned in one environment says nothing of another.
    const scope = scopes.get(env && adapter) ?? new Scope(deadline.signal);
    scopes.set(env && adapter, scope);
    const host = env ? { ...desired.host, env, cwd: desired.host.home } : desired.host;
    const context = { host, manifest: desired.manifest, callers: [asCaller(host, adapter)], scope };
    contexts.set(adapter, context);
    return context;
  };
  const probe = async ({ capability, provider }: Wanted, context: Context): Promise<Health> => {
    try {
      checkCapability(context.host, desired.library, capability);
      return await provider.probe(capability, context);
    } catch (error) {
      if (error instanceof AcbError) return { state: 'broken', detail: error.message, fix: error.extras.hint };
      return { state: 'unknown', detail: `its check failed: ${reasonOf(error)}` };
    }
  };
  try {
    return await work((wanted, adapter) =>
      Promise.race([probe(wanted, contexts.get(adapter) ?? contextFor(adapter)), overdue]),
    );
  } finally {
    await Promise.all([...scopes.values()].map((scope) => scope.close()));
    clearTimeout(timer);
  }
}
