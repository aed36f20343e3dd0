// Remembers how a whole table was typed (order, spacing, quotes) without any of its strings or comments, so that putting
// the table back puts its bytes back.

import { isTable, sameValue, type Table, valueAt } from '../base/values.ts';
import { parseDocument } from './document.ts';
import { withoutMark } from './read/decode.ts';
import { STRING_OR_COMMENT } from './text/json.ts';
import { fillPattern, patternOf } from './text/string-pattern.ts';
import type { Span } from './text/syntax.ts';
import type { Edit, Format, KeyPath, Traces } from './types.ts';

/** Text as it stands; null for the next comment; or a string, by its place among the table's strings. */
export type Typography = (
  | string
  | null
  | { at: number; quote?: string | undefined; pattern?: (string | number)[] | undefined }
)[];

const TOML_TOKEN = /("{3}(?:[^\\]|\\[\s\S])*?"{3,5}|'{3}[\s\S]*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'|#[^\r\n]*)/;

/** Undefined in YAML, and for a table that is spread over the file or repeats a key. */
export async function typographyOf(
  text: string,
  format: Format,
  path: KeyPath,
  table: Table,
): Promise<Typography | undefined> {
  const span = await spanOf(text, format, path);
  if (!span) return undefined;
  const strings = stringsOf([path, table]);
  const typography: Typography = [];
  for (const [index, typed] of tokensOf(text, span, format).entries()) {
    if (index % 2 === 0 || isComment(typed)) {
      typography.push(index % 2 === 0 ? typed : null);
      continue;
    }
    const value = (await parseDocument(format === 'toml' ? `a = ${typed}` : `{"a": ${typed}}`, format)).a as string;
    const at = strings.indexOf(value);
    const quote = ['"', "'"].find((mark) => typed === quoted(value, mark));
    const pattern = quote ? undefined : patternOf(typed, value);
    if (at < 0 || !(quote ?? pattern)) return undefined;
    typography.push({ at, quote, pattern });
  }
  return typography;
}

/** `text` with that table typed as it once was; unchanged if that would alter a value or lose a comment. */
export async function retype(text: string, format: Format, path: KeyPath, typography: Typography): Promise<string> {
  const span = await spanOf(text, format, path);
  if (!span) return text;
  const comments = tokensOf(text, span, format).filter((typed, index) => index % 2 === 1 && isComment(typed));
  if (comments.length !== typography.filter((piece) => piece === null).length) return text;
  const document = await parseDocument(text, format);
  const strings = stringsOf([path, valueAt(document, path)]);
  const pieces = typography.map((piece) => {
    if (piece === null || typeof piece === 'string') return piece ?? comments.shift();
    const value = strings[piece.at] ?? '';
    return piece.pattern ? fillPattern(piece.pattern, value) : quoted(value, piece.quote);
  });
  const retyped = text.slice(0, span.start) + pieces.join('') + text.slice(span.end);
  return sameValue(await parseDocument(retyped, format).catch(() => undefined), document) ? retyped : text;
}

/** `text`, made ready for edits that must lose no comment: a removed key takes those on its line or in its value along. */
export async function sparingComments(text: string, format: Format, edits: readonly Edit[]): Promise<string> {
  const removed = edits.flatMap(({ op, path }) => (op === 'remove' ? [path] : []));
  if (format === 'yaml' || format === 'json' || removed.length === 0) return text;
  const body = withoutMark(text);
  const { withCommentsApart } = await syntaxOf(format);
  return text.slice(0, text.length - body.length) + withCommentsApart(body, removed);
}

/** A remembered spelling holds a short hash of its value, which must not outlast a secret at or below `path`. */
export function forgetSpellings(traces: Traces, path: KeyPath): Traces {
  const isBelow = (each: unknown) => Array.isArray(each) && sameValue(each.slice(0, path.length), path);
  return traces.filter((trace) => trace.kind !== 'spelling' || !isBelow(trace.path));
}

async function spanOf(text: string, format: Format, path: KeyPath): Promise<Span | undefined> {
  if (format === 'yaml') return undefined;
  const body = withoutMark(text);
  const { spanOfTable } = await syntaxOf(format);
  const span = spanOfTable(body, path);
  const mark = text.length - body.length;
  return span && { start: span.start + mark, end: span.end + mark };
}

function syntaxOf(format: Format) {
  return format === 'toml' ? import('./text/toml-outline.ts') : import('./text/json.ts');
}

/** Every second one is a string or a comment. */
function tokensOf(text: string, { start, end }: Span, format: Format): string[] {
  return text.slice(start, end).split(format === 'toml' ? TOML_TOKEN : STRING_OR_COMMENT);
}

function isComment(token: string): boolean {
  return /^[#/]/.test(token);
}

function quoted(value: string, quote: string | undefined): string {
  return quote === "'" ? `'${value}'` : JSON.stringify(value);
}

/** Keys too, in an order that does not depend on the file's. */
function stringsOf(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(stringsOf);
  if (!isTable(value)) return typeof value === 'string' ? [value] : [];
  return Object.keys(value)
    .sort()
    .flatMap((key) => [key, ...stringsOf(value[key])]);
}
