import { AcbError, reasonOf } from '../base/errors.ts';
import type { Health } from './provider.ts';

/** What a check that threw has shown. */
export function healthOf(error: unknown): Health {
  if (error instanceof AcbError) return { state: 'broken', detail: error.message, fix: error.extras.hint };
  return { state: 'unknown', detail: `its check failed: ${reasonOf(error)}` };
}

/** The first that is broken, else the first that is unknown. */
export function worstFault(healths: readonly Health[]): Health | undefined {
  return healths.find(({ state }) => state === 'broken') ?? healths.find(({ state }) => state === 'unknown');
}
