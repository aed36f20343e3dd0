import type { Manifest } from '../../api/index.ts';
import { isTable, type Table, tableAt } from '../../base/values.ts';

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

function tableOf({ document }: Manifest, kind: Kind): Table {
  return tableAt(document, TABLES[kind]) ?? {};
}
