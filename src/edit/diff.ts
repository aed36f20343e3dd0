import type { Table } from '../base/values.ts';

/** The lines that only one side has. Both sides are acb's own text, in which order says little. */
export function lineDiff(before: readonly string[], after: readonly string[]): string[] {
  const only = (mark: string, lines: readonly string[], other: readonly string[]) =>
    lines.filter((line) => line.trim() !== '' && !other.includes(line)).map((line) => `${mark} ${line}`);
  return [...only('-', before, after), ...only('+', after, before)];
}

export function textLines(text: string | undefined): string[] {
  return text?.split(/\r?\n/) ?? [];
}

export function entryLines(entry: Table): string[] {
  return Object.entries(entry).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
}
