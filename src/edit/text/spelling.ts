// Remembers how a value was typed (quotes, escapes, line breaks) without remembering the value or any comment, so that
// putting the value back puts its bytes back.
import { hashOf } from '../../base/hash.ts';
import { isEmptyTable, isStringList } from '../../base/values.ts';
import { fillPattern, type Pattern, patternOf } from './string-pattern.ts';
import { type Change, commentsIn, type Dialect, gapsOf, type Span } from './syntax.ts';

type Spelling = { hash: string; gaps: string[]; strings: Pattern[] };

const COMMENT_SLOT = '#';
/** The oldest is the user's own; the later ones let the last few edits be undone one by one. */
const RECENT_KEPT = 2;

/** The new text of `span`, whose `parts` are its members or its one scalar: as it once was typed, else from `write`. */
export function respell(
  dialect: Dialect,
  span: Span,
  parts: readonly Span[],
  change: Change,
  write: () => string,
): string {
  const { text, memory, comment } = dialect;
  const known = (memory.take('spelling', change.path) ?? []) as Spelling[];
  const keep = (spellings: Spelling[]) => spellings.length > 0 && memory.note('spelling', change.path, spellings);

  const wanted = known.length > 0 ? stringsOf(change.after) : undefined;
  const hash = wanted && shortHash(change.after);
  const index = known.findIndex((spelling) => spelling.hash === hash);
  const spelling = known[index];
  if (spelling && wanted) {
    keep(known.slice(0, index));
    return fill(spelling, wanted, commentsIn(dialect, span, parts)) ?? write();
  }

  // What is typed as acb would type it needs no note, and that covers all of acb's own entries.
  if (isOwnSpelling(dialect, span, change.before)) {
    keep(known);
    return write();
  }
  const strings = stringsOf(change.before)?.map((value, i) =>
    patternOf(text.slice(parts[i]?.start, parts[i]?.end), value),
  );
  if (strings?.every((pattern) => pattern !== undefined)) {
    const slotted = gapsOf(text, span, change.before === null ? [] : parts).map((gap) =>
      gap.replace(comment, COMMENT_SLOT),
    );
    const former = { hash: shortHash(change.before), gaps: slotted, strings };
    const others = known.filter((other) => other.hash !== former.hash);
    keep([...others.slice(0, 1), ...others.slice(1).slice(-RECENT_KEPT), former]);
  } else keep(known);
  return write();
}

/** How many more comments the remembered spelling of the new value has than `span` holds now. */
export function missingComments(dialect: Dialect, span: Span, parts: readonly Span[], change: Change): number {
  const known = dialect.memory.peek('spelling', change.path) as Spelling[] | undefined;
  const spelling = stringsOf(change.after) && known?.find(({ hash }) => hash === shortHash(change.after));
  return spelling ? slotsOf(spelling) - commentsIn(dialect, span, parts).length : 0;
}

function isOwnSpelling(dialect: Dialect, span: Span, value: unknown): boolean {
  if (typeof value !== 'string' && !isStringList(value)) return false;
  return dialect.text.slice(span.start, span.end).replace(/^ /, '') === dialect.value(value);
}

function slotsOf({ gaps }: Spelling): number {
  return gaps.join('').split(COMMENT_SLOT).length - 1;
}

function fill(spelling: Spelling, values: readonly string[], comments: string[]): string | undefined {
  if (slotsOf(spelling) !== comments.length) return undefined;
  const { gaps, strings } = spelling;
  let next = 0;
  const filled = gaps.map((gap) => gap.replaceAll(COMMENT_SLOT, () => comments[next++] ?? ''));
  return filled.map((gap, index) => gap + fillPattern(strings[index] ?? [], values[index] ?? '')).join('');
}

/** Undefined for a value whose spelling is not remembered. */
function stringsOf(value: unknown): readonly string[] | undefined {
  if (value === null || isEmptyTable(value)) return [];
  if (typeof value === 'string') return [value];
  return isStringList(value) ? value : undefined;
}

/** Short, so that it tells a few spellings apart and little else. */
function shortHash(value: unknown): string {
  return hashOf(JSON.stringify(value)).slice(0, 8);
}
