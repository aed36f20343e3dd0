import type { Adapter, Manifest } from '../api/index.ts';
import type { Host } from '../base/host.ts';
import { skillNames } from '../wiring/survey.ts';

export interface SkillGaps {
  /** The skills in each harness's own folder. */
  readonly surfaces: ReadonlyMap<string, ReadonlySet<string>>;
  /** For each skill that is compared, the harnesses that should have it. */
  readonly expected: ReadonlyMap<string, readonly string[]>;
  readonly gap: readonly string[];
}

/** With `all`, or no manifest, every skill that any of the harnesses has is expected in each. */
export function skillGaps(
  host: Host,
  adapters: readonly Adapter[],
  manifest: Manifest | undefined,
  all: boolean,
): SkillGaps {
  const surfaces = new Map<string, Set<string>>();
  for (const adapter of adapters) {
    const layout = adapter.layout?.(host);
    if (layout) surfaces.set(adapter.name, new Set(skillNames(layout.skills)));
  }
  const expected = new Map<string, readonly string[]>();
  for (const { shim, harnesses } of manifest?.capabilities.values() ?? []) {
    expected.set(
      shim,
      harnesses.filter((harness) => surfaces.has(harness)),
    );
  }
  for (const names of all || !manifest ? surfaces.values() : []) {
    for (const name of names) expected.set(name, [...surfaces.keys()]);
  }
  const lacking = [...expected].filter(([name, harnesses]) => harnesses.some((each) => !surfaces.get(each)?.has(name)));
  return { surfaces, expected, gap: lacking.map(([name]) => name).sort() };
}
