import * as z from 'zod/mini';
import { isTable, type Table } from '../values.ts';
import { argv, matching, text } from './keys.ts';
import { quoted, type Reading, suggest, unknownKey, valueCheck } from './table.ts';
import type { Keys, Manifest } from './types.ts';

/** One key of `[provenance]`. `cred` names the credential that holds its bearer token. */
export type Sink =
  | { readonly name: 'otlp'; readonly url: string; readonly cred?: string }
  | { readonly name: 'regista'; readonly url: string; readonly cred: string; readonly work_item_id: string }
  | { readonly name: 'cairn'; readonly argv: readonly string[]; readonly cred?: undefined };

const ADDRESS = 'must be an http or https address with no user name or password';
const NO_TABLE = 'must be a table of url, work_item_id and cred';
const url = text(ADDRESS).check(z.refine(isAddress, { error: ADDRESS }));
const cred = text('must be the id of a credential, such as "cred:audit"');
const work_item_id = matching(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i, 'must be a UUID in quotes');

const PLAIN: Keys = {
  otlp: z.optional(url),
  regista: z.optional(z.never({ error: NO_TABLE })),
  cairn: z.optional(argv()),
};
const OTLP = { url, cred: z.optional(cred) };
const REGISTA = { url, work_item_id, cred };
const TABLES: Readonly<Record<string, Keys>> = { otlp: OTLP, regista: REGISTA };

/** The table as a whole, for the JSON Schema. */
export const SINK_KEYS: Keys = {
  ...PLAIN,
  otlp: z.optional(z.union([url, z.strictObject(OTLP)], { error: 'must be an address, or a table of url and cred' })),
  regista: z.optional(z.strictObject(REGISTA, { error: NO_TABLE })),
};

/** Reads `[provenance]`, in the file's order. */
export function readSinks(table: unknown, capabilities: Manifest['capabilities'], reading: Reading): Sink[] {
  if (table === undefined) return [];
  if (!isTable(table))
    reading.refuse(['provenance'], { message: 'provenance must be a table', hint: 'Write [provenance].' });
  const check = (path: readonly string[], values: Table, keys: Keys) => {
    const problem = unknownKey(values, keys) ?? valueCheck(keys)(values);
    if (problem) reading.refuse(path, { ...problem, message: `${path.join('.')}: ${problem.message}` });
  };
  return Object.entries(table).map(([name, value]) => {
    const keys = Object.hasOwn(TABLES, name) ? TABLES[name] : undefined;
    if (!keys || !isTable(value)) {
      check(['provenance'], { [name]: value }, PLAIN);
      return { name, [Array.isArray(value) ? 'argv' : 'url']: value } as Sink;
    }
    check(['provenance', name], value, keys);
    if (typeof value.cred === 'string' && !capabilities.has(value.cred)) {
      const message = `provenance.${name}: it needs ${quoted(value.cred)}, which the manifest does not declare`;
      const hint = suggest(value.cred, [...capabilities.keys()]) ?? 'Declare the credential that holds its token.';
      reading.refuse(['provenance', name], { key: 'cred', message, hint });
    }
    return { name, ...value } as Sink;
  });
}

function isAddress(address: string): boolean {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) return false;
  const { username, password } = new URL(address);
  return !username && !password;
}
