import { parse, TomlError } from 'smol-toml';
import type { Table } from '../../base/values.ts';
import { faultOnLine, MAX_DEPTH, nestsTooDeep, TOO_DEEP } from './faults.ts';

export function parseToml(text: string): Table {
  try {
    const table = parse(text, { integersAsBigInt: 'asNeeded', maxDepth: MAX_DEPTH });
    // The parser's limit does not count dotted keys.
    if (nestsTooDeep(table)) throw faultOnLine(1, 1, TOO_DEEP);
    return table;
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The first line is the parser's fixed wording; the rest quotes the file.
    const words = /^Invalid TOML document: ([a-z ,:-]+)/i.exec(error.message)?.[1]?.trim() ?? 'syntax error';
    throw faultOnLine(error.line, error.column, words.includes('nested') ? TOO_DEEP : `not valid TOML (${words})`);
  }
}
