// Taking back wiring that is no longer wanted.
import { realPath } from '../files.ts';
import { type Comparison, mendable } from './comparison.ts';
import { lineDiff, textLines } from './diff.ts';
import type { Finding, Outcome } from './finding.ts';
import type { Owned } from './ledger.ts';
import { literalSecretPlaces } from './literal-secrets.ts';
import { placedAt } from './recover.ts';
import { readSeal } from './seal.ts';
import { removeEntry, restoreLauncher } from './server-actions.ts';
import { skillPath } from './survey.ts';

export function prune(comparison: Comparison, owned: Owned): Finding[] {
  const { harness, capability, part, name, path } = owned;
  const outcome = part === 'server' ? pruneServer(comparison, owned) : pruneSkill(comparison, owned);
  return outcome ? [{ harness, capability, part, name, path, ...outcome }] : [];
}

function pruneSkill(comparison: Comparison, owned: Owned): Outcome | undefined {
  const text = comparison.survey.skills.get(owned.name);
  if (isWantedThroughLink(comparison, owned)) return undefined;
  if (typeof text !== 'string' || !readSeal(text)?.intact) {
    return kept(`${owned.path} is no longer wanted, but was edited by hand`);
  }
  return mendable(comparison, 'leftover', 'the manifest no longer asks for this skill', {
    verb: 'remove',
    diff: () => lineDiff(textLines(text), []),
    change: { type: 'file', before: text, after: undefined, backup: false },
  });
}

function pruneServer(comparison: Comparison, owned: Owned): Outcome | undefined {
  const placed = placedAt(comparison.survey, owned);
  if (!placed) return undefined;
  const detail = 'the manifest no longer asks for this server';
  if (owned.repair?.launcher.length) {
    return mendable(
      comparison,
      'leftover',
      detail,
      restoreLauncher(comparison.survey.layout.dialect, placed, owned.repair),
    );
  }
  const where = `the server ${owned.name} in ${owned.path} is no longer wanted, but`;
  const [secret] = literalSecretPlaces(placed.server);
  if (secret) return kept(`${where} ${secret} holds a secret`);
  return mendable(comparison, 'leftover', detail, removeEntry(placed));
}

function kept(detail: string): Outcome {
  return { state: 'leftover', detail, fix: 'Remove it yourself when you no longer need it' };
}

/** Users link one harness's skills folder to another's. The skill then stays for as long as either should have it. */
function isWantedThroughLink({ desired }: Comparison, { name, path, harness }: Owned): boolean {
  const { host, library, wanted } = desired;
  const others = wanted.find(({ capability }) => capability.shim === name)?.capability.harnesses ?? [];
  return others.some((other) => {
    const layout = other === harness ? undefined : library.adapters.get(other)?.layout?.(host);
    return layout !== undefined && realPath(skillPath(layout.skills, name)) === realPath(path);
  });
}
