import { healthOf } from '../../api/health.ts';
import type { Health } from '../../api/provider.ts';
import { partOf } from '../../broker/credentials.ts';
import { checkOut } from '../../broker/grant.ts';
import { checkDeliverable } from '../../exec/environment.ts';
import { Contexts } from '../contexts.ts';
import { type Cell, type Run, within } from './trial.ts';

const LIMIT_SECONDS = 60;

/** Reads each credential as its harness would, and keeps nothing. Gives the errors of cleanups that failed. */
export function readCredentials({ desired, stop }: Run, cells: readonly Cell[]): Promise<unknown[]> {
  return within(LIMIT_SECONDS, stop, async (signal) => {
    const contexts = new Contexts(desired, signal);
    const read = async ({ wanted, adapter }: Cell): Promise<Health | undefined> => {
      const context = contexts.of(adapter);
      const part = partOf(context.host, desired.library, wanted.capability);
      if (!part.terms.fields) return undefined;
      for (const value of (await checkOut(part, context)).values) checkDeliverable(context.host, value);
      return { state: 'ok', detail: 'every field was read and discarded' };
    };
    await Promise.all(
      cells.map(async (cell) => {
        const result = await read(cell).catch(healthOf);
        if (result) cell.results.push(result);
      }),
    );
    return contexts.close();
  });
}
