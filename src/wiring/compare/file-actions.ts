// A file that acb owns whole: a skill, or a rule in a harness that keeps rules as files.
import { hashOf } from '../../base/hash.ts';
import { lineDiff, textLines } from '../../edit/diff.ts';
import type { Action } from '../finding.ts';
import type { Owned } from '../ledger.ts';
import { readSeal } from '../seal.ts';

export function writeOwned(
  verb: Action['verb'],
  owner: Omit<Owned, 'hash'>,
  before: string | undefined,
  after: string,
): Action {
  const isAcbs = before !== undefined && readSeal(before)?.intact;
  return {
    verb,
    diff: () => lineDiff(isAcbs ? textLines(before) : [], textLines(after)),
    change: { type: 'file', before, after, backup: before !== undefined && !isAcbs },
    owned: { ...owner, hash: hashOf(after) },
  };
}

export function removeOwned(before: string): Action {
  return {
    verb: 'remove',
    diff: () => lineDiff(textLines(before), []),
    change: { type: 'file', before, after: undefined, backup: false },
  };
}
