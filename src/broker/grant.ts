import type { Context, Field, Secret } from '../api/provider.ts';
import { AcbError } from '../base/errors.ts';
import type { Part } from './credentials.ts';

export interface Value {
  readonly capability: string;
  readonly field: Field;
  readonly text: string;
}

/** What one capability lends. */
export interface Loan {
  readonly capability: string;
  readonly values: readonly Value[];
  /** Variables that the provider names itself. */
  readonly env: Readonly<Record<string, string>>;
  /** All that must not be shown: the values that are not public, and the provider's own secrets. */
  readonly secrets: readonly Secret[];
}

/**
 * Fetches one capability (see `partOf`), with no child. That is a use: the caller records it first, and closes
 * `context.scope` afterwards, also when this throws.
 */
export async function checkOut(part: Part, context: Context, command: readonly string[] = []): Promise<Loan> {
  const { capability, provider, terms } = part;
  const checkout = await provider.checkout(capability, context, command);
  const values = (terms.fields ?? []).map((field) => {
    const text = checkout.values?.[field.name];
    if (typeof text === 'string') return { capability: capability.id, field, text };
    throw new AcbError('EXEC_ERROR', `${capability.id} has no value for its field ${field.name}`, {
      hint: 'Run acb doctor to check its source.',
    });
  });
  const hidden = values.filter(({ field }) => !field.isPublic);
  return {
    capability: capability.id,
    values,
    env: checkout.env ?? {},
    secrets: [
      ...hidden.map(({ field, text }) => ({ variable: field.variable, value: text })),
      ...(checkout.secrets ?? []),
    ],
  };
}

/** All or nothing. It waits for every fetch even after one fails, so that each has registered what must be undone. */
export async function checkOutAll(parts: readonly Part[], context: Context, command: readonly string[]) {
  const results = await Promise.allSettled(parts.map((part) => checkOut(part, context, command)));
  return results.map((result) => {
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  });
}
