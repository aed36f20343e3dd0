// Looking into a parsed config, where anything may be of any type.
import type { KeyPath } from '../edit/types.ts';

export type Table = Readonly<Record<string, unknown>>;

export function isTable(value: unknown): value is Table {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function valueAt(root: unknown, path: KeyPath): unknown {
  return path.reduce((value, key) => (isTable(value) && Object.hasOwn(value, key) ? value[key] : undefined), root);
}

export function stringsIn(value: unknown): string[] {
  return Array.isArray(value) ? value.filter((item) => typeof item === 'string') : [];
}

export function tablesIn(value: unknown): Table[] {
  return Array.isArray(value) ? value.filter(isTable) : [];
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonical(value: unknown): string {
  const sorted = (_key: string, item: unknown) => {
    if (typeof item === 'bigint') return String(item);
    return isTable(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  };
  return JSON.stringify(value, sorted) ?? '';
}

export function same(a: unknown, b: unknown): boolean {
  return canonical(a) === canonical(b);
}
