// What the entries that acb adopted held, less their secrets: a mark stands for each value that went to the store.

import { join } from 'node:path';
import * as z from 'zod/mini';
import { AcbError } from '../../base/errors.ts';
import { MIB, readBytes } from '../../base/files.ts';
import type { Host } from '../../base/host.ts';
import { stateFolder } from '../../base/places.ts';
import { isTable, jsonIn, valueAt } from '../../base/values.ts';

const VERSION = 1;

const table = z.record(z.string(), z.any());
const piece = z.object({
  at: z.number(),
  quote: z.optional(z.string()),
  pattern: z.optional(z.array(z.union([z.string(), z.number()]))),
});

const formerSchema = z.object({
  manifest: z.string(),
  path: z.string(),
  name: z.string(),
  /** The keys that acb changed or took out, as they were. */
  taken: table,
  /** The keys that acb put in. */
  added: table,
  /** What each mark stands for, with the credential's table, which may have left the manifest by then. */
  moved: z.array(z.object({ cred: z.string(), field: z.string(), table })),
  typography: z.optional(z.array(z.union([z.string(), z.null(), piece]))),
});

export type Former = Readonly<z.infer<typeof formerSchema>>;

export function formersPath(host: Host): string {
  return join(stateFolder(host), 'adopted.json');
}

/** A missing or damaged file reads as empty. */
export function readFormers(host: Host): Former[] {
  const stored = jsonIn(readBytes(formersPath(host), 64 * MIB)?.toString() ?? '');
  const version = valueAt(stored, ['version']);
  if (typeof version === 'number' && version > VERSION) {
    throw new AcbError('LEDGER_ERROR', `${formersPath(host)} was written by a newer acb`, { hint: 'Upgrade acb.' });
  }
  return z.array(formerSchema).safeParse(valueAt(stored, ['entries'])).data ?? [];
}

export function formersText(entries: readonly Former[]): string {
  return `${JSON.stringify({ version: VERSION, entries })}\n`;
}

export function isAt(place: Pick<Former, 'path' | 'name'>): (former: Former) => boolean {
  return ({ path, name }) => path === place.path && name === place.name;
}

const MARK = /\uE000(\d+)(%?)\uE001/g;

/** `value` with a mark for each of the secrets, plain or percent-encoded. `spared` strings only happen to hold one. */
export function withMarks<T>(value: T, secrets: readonly string[], spared: ReadonlySet<string>): T {
  const forms = secrets.flatMap((secret, index) => [
    { text: secret, mark: `\uE000${index}\uE001` },
    { text: encodeURIComponent(secret), mark: `\uE000${index}%\uE001` },
  ]);
  const marked = (text: string, [form, ...rest]: typeof forms): string =>
    form
      ? text
          .split(form.text)
          .map((part) => marked(part, rest))
          .join(form.mark)
      : text;
  const longestFirst = forms.sort((a, b) => b.text.length - a.text.length);
  return mapStrings(value, (text) => (spared.has(text) && !secrets.includes(text) ? text : marked(text, longestFirst)));
}

export function withValues<T>(value: T, secrets: readonly string[]): T {
  const filled = (_mark: string, index: string, encoded: string) => {
    const secret = secrets[Number(index)] ?? '';
    return encoded ? encodeURIComponent(secret) : secret;
  };
  return mapStrings(value, (text) => text.replace(MARK, filled));
}

function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as T;
  if (!isTable(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)])) as T;
}
