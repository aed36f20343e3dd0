import { setMaxListeners } from 'node:events';
import type { Context } from '../api/provider.ts';
import { AcbError, reasonOf } from '../base/errors.ts';
import { Scope } from '../base/scope.ts';
import type { Part } from '../broker/credentials.ts';
import { checkOut } from '../broker/grant.ts';
import { isMaskable, SHORTEST_SECRET } from '../secrets/mask/forms.ts';
import type { Sought } from './needles.ts';

/** A credential, or a field of one, that was not looked for. */
export interface Unsearched {
  readonly capability: string;
  readonly reason: string;
  readonly fix: string | null;
}

/** Fetches what it can, and ends its logins before any file is read. */
export async function fetchValues(parts: readonly Part[], asker: Omit<Context, 'scope'>, stop: AbortSignal) {
  setMaxListeners(0, stop);
  const scope = new Scope(stop);
  const sought: Sought[] = [];
  const unsearched: Unsearched[] = [];
  const loans = await Promise.allSettled(parts.map((part) => checkOut(part, { ...asker, scope })));
  await scope.close();
  stop.throwIfAborted();
  for (const [index, loan] of loans.entries()) {
    const {
      capability: { id: capability },
      terms,
    } = parts[index] as Part;
    if (loan.status === 'rejected') {
      unsearched.push(notFetched(capability, loan.reason));
      continue;
    }
    for (const { variable, value } of loan.value.secrets) {
      const field = terms.fields?.find((each) => each.variable === variable)?.name ?? variable;
      if (isMaskable(value)) sought.push({ capability, field, value, sources: terms.consumes ?? [] });
      else unsearched.push(tooShort(capability, field));
    }
  }
  return { sought, unsearched };
}

export function notFetched(capability: string, error: unknown): Unsearched {
  return { capability, reason: reasonOf(error), fix: (error instanceof AcbError && error.extras.hint) || null };
}

function tooShort(capability: string, field: string): Unsearched {
  return {
    capability,
    reason: `its field ${field} is under ${SHORTEST_SECRET} bytes, too short to tell from other text`,
    fix: 'Make it longer, or list the field in `public` if it is no secret.',
  };
}
