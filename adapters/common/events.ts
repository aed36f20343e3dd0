// Reading the events that a harness prints in its headless mode.

import type { Meaning, Table } from '../../src/api/index.ts';
import { valueAt } from '../../src/base/values.ts';

/** The last event of Claude Code, and of Qwen Code, which follows its format. */
export function resultOf(event: Table, hasFailed = false): Meaning {
  const shared = {
    idle: true,
    session: event.session_id,
    denials: event.permission_denials,
    ...tokensIn(event, 'usage'),
  };
  if (!hasFailed && event.is_error !== true) return { ...shared, end: 'done', answer: event.result };
  const why = event.result ?? valueAt(event, ['error', 'message']) ?? [event.errors].flat()[0] ?? event.subtype;
  return { ...shared, end: 'failed', why };
}

export function tokensIn(event: Table, key: string): Meaning {
  return { inputTokens: valuesAt(event, key, 'input_tokens'), outputTokens: valuesAt(event, key, 'output_tokens') };
}

export function valuesAt(table: Table, key: string, ...names: string[]): unknown[] {
  return names.map((name) => valueAt(table, [key, name]));
}
