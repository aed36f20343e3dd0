import { MIB, readBytes } from '../base/files.ts';
import type { Table } from '../base/values.ts';
import { decodeExactly, isBlank, withoutMark } from './read/decode.ts';
import { forbiddenAt, inFile, LimitError, MAX_BYTES } from './read/faults.ts';
import type { Format, Liberty } from './types.ts';

/** A config file's value, or undefined when there is no such file. */
export async function readConfig(
  path: string,
  format: Format,
  forbids?: readonly Liberty[],
): Promise<Table | undefined> {
  const bytes = readBytes(path, MAX_BYTES[format]);
  if (!bytes) return undefined;
  return parseDocument(decodeExactly(bytes, path), format, forbids).catch((error: unknown) => {
    throw inFile(path, error);
  });
}

/** Blank text is an empty table. A fault is a `CONFIG_ERROR` that gives line and column and quotes nothing. */
export async function parseDocument(text: string, format: Format, forbids: readonly Liberty[] = []): Promise<Table> {
  if (text.length > MAX_BYTES[format]) {
    throw new LimitError(`it is larger than the limit of ${MAX_BYTES[format] / MIB} MiB`);
  }
  const body = withoutMark(text);
  if (body !== text && forbids.includes('a byte order mark')) throw forbiddenAt(text, 0, 'a byte order mark');
  if (isBlank(body)) return {};
  if (format === 'toml') return (await import('./read/toml.ts')).parseToml(body);
  if (format === 'yaml') return (await import('./read/yaml.ts')).parseYaml(body);
  return (await import('./read/json.ts')).parseJson(
    body,
    format === 'json' ? ['a comment', 'a trailing comma'] : forbids,
  );
}
