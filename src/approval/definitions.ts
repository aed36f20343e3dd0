// What is approved: each named table of a manifest, as a value. Comments, order and spelling do not count.
import { createHash } from 'node:crypto';
import type { Manifest } from '../manifest/types.ts';
import { canonical, isTable, type Table } from '../values.ts';

/** Each kind of definition, and the top-level table that holds it. */
const TABLES = { capability: 'capability', role: 'role', agent: 'agent', sink: 'provenance' } as const;

export type Kind = keyof typeof TABLES;

export interface Definition {
  /** Its kind and name, such as `capability cred:db`. */
  readonly title: string;
  readonly settings: Table;
}

export function definitionsOf(manifest: Manifest): Definition[] {
  return (Object.keys(TABLES) as Kind[]).flatMap((kind) =>
    Object.keys(tableOf(manifest, kind)).flatMap((name) => definitionOf(manifest, kind, name) ?? []),
  );
}

/** Undefined for a name that the manifest does not define, such as a built-in agent's. */
export function definitionOf(manifest: Manifest, kind: Kind, name: string): Definition | undefined {
  const table = tableOf(manifest, kind);
  if (!Object.hasOwn(table, name)) return undefined;
  const value = table[name];
  return { title: `${kind} ${name}`, settings: isTable(value) ? value : { [name]: value } };
}

export function hashOf(value: unknown): string {
  return createHash('sha256').update(canonical(value)).digest('hex');
}

function tableOf({ document }: Manifest, kind: Kind): Table {
  const table = document[TABLES[kind]];
  return isTable(table) ? table : {};
}
