// Where a permission rule leaves a command inside the sandbox: the entry that lets just that command out.

import { hashOf } from '../../base/hash.ts';
import type { Finding } from '../finding.ts';
import { keyOf } from '../ledger.ts';
import { addListed, listedRules } from '../rules.ts';
import { type Comparison, mendable, WIRED } from './comparison.ts';

/** The findings on a capability's rules, and one more for each rule's entry. */
export function withExclusions(comparison: Comparison, rules: readonly Finding[]): readonly Finding[] {
  const { desired, survey } = comparison;
  const { confinement } = survey.layout;
  const list = confinement?.exclusions;
  if (!list || rules.length === 0) return rules;
  const { path } = list.file;
  const where = `\`${list.key.join('.')}\` in ${path}`;
  const listed = listedRules(list, survey.read);
  const exclusionOf = ({ harness, capability, name: rule, state }: Finding): Finding[] => {
    const place = { harness, capability, part: 'rule', name: list.entryFor(rule), path } as const;
    // One project's settings may be what turns the sandbox on, so an entry stays while its rule does.
    if (!confinement.isChosen(survey.read) && !comparison.owned.has(keyOf(place))) return [];
    if (listed?.includes(place.name)) return [{ ...place, ...WIRED }];
    const action = listed && addListed(list, survey.read, place.name);
    if (!action) return [{ ...place, state: 'broken', detail: `${where} is not a list`, fix: 'Make it a list' }];
    const owned = { manifest: desired.manifest.path, ...place, hash: hashOf(place.name) };
    const detail = `the sandbox stops the allowed command, since ${where} lacks it`;
    return [{ ...place, ...mendable(comparison, state === 'absent' ? state : 'broken', detail, { ...action, owned }) }];
  };
  return [...rules, ...rules.filter(({ state, blocked }) => state !== 'unknown' && !blocked).flatMap(exclusionOf)];
}
