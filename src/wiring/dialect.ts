// Between a harness's spelling of a server and the neutral one.

import type { Dialect, Server } from '../api/index.ts';
import { isTable, stringsIn, type Table } from '../base/values.ts';
import type { Edit, KeyPath, Value } from '../edit/types.ts';

export type ServerEntry = Readonly<Record<string, Value>>;

export function readServer(dialect: Dialect, name: string, entry: Table): Server {
  const url = entry.httpUrl ?? entry.url;
  const program = typeof entry.command === 'string' ? [entry.command] : stringsIn(entry.command);
  const args = dialect.argv === 'split' && program.length > 0 ? stringsIn(entry.args) : [];
  return {
    name,
    argv: [...program, ...args],
    env: textsIn(entry[dialect.envKey]),
    url: typeof url === 'string' ? url : undefined,
    headers: textsIn(entry[dialect.headersKey]),
  };
}

export function localEntry(dialect: Dialect, argv: readonly string[], inherits: readonly string[]): ServerEntry {
  const [program = '', ...args] = argv;
  return {
    ...dialect.local,
    ...(dialect.argv === 'list' ? { command: argv } : { command: program, args }),
    ...(dialect.forwardsKey && { [dialect.forwardsKey]: inherits }),
  };
}

export function remoteEntry(dialect: Dialect, url: string, headers: Readonly<Record<string, string>>): ServerEntry {
  return { ...dialect.remote(url), ...(Object.keys(headers).length > 0 && { [dialect.headersKey]: headers }) };
}

/** Replaces the first `count` words of a server's argv, and touches nothing else of its entry. */
export function replaceWords(dialect: Dialect, entry: KeyPath, count: number, words: readonly string[]): Edit[] {
  const command = [...entry, 'command'];
  if (dialect.argv === 'list') return [{ op: 'splice', path: command, start: 0, remove: count, insert: words }];
  return [
    { op: 'set', path: command, value: words[0] ?? '' },
    { op: 'splice', path: [...entry, 'args'], start: 0, remove: count - 1, insert: words.slice(1) },
  ];
}

function textsIn(value: unknown): Record<string, string> {
  const pairs = isTable(value) ? Object.entries(value) : [];
  return Object.fromEntries(
    pairs.filter(([, item]) => typeof item !== 'object').map(([key, item]) => [key, `${item}`]),
  );
}
