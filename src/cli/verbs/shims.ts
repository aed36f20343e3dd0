import { installedOf } from '../../api/installed.ts';
import { skillGaps } from '../../doctor/gaps.ts';
import { findManifest, loadManifest } from '../../manifest/load.ts';
import { desire } from '../../wiring/desired.ts';
import type { Call } from '../call.ts';
import { type Cell, count, grid, some } from '../report/layout.ts';

export function run({ host, registry, options, out }: Call<{ all?: boolean }>): number {
  const manifest = findManifest(host, options.manifest) ? loadManifest(host, registry, options.manifest) : undefined;
  const installed = installedOf(host, registry.adapters.values());
  const { surfaces, expected, gap } = skillGaps(host, installed, manifest, options.all ?? false);
  const document = {
    surfaces: Object.fromEntries([...surfaces].map(([harness, names]) => [harness, [...names]])),
    gap,
  };
  out.result(document, () => {
    if (surfaces.size === 0) return ['No harness is installed.'];
    if (expected.size === 0) return ['There is no skill to compare.'];
    const rows = [...expected].map(([name, harnesses]) => [
      name,
      ...[...surfaces].map(([harness, names]): Cell => {
        if (names.has(name)) return ['present', 'green'];
        return harnesses.includes(harness) ? ['MISSING', 'red'] : ['-', 'dim'];
      }),
    ]);
    const mends =
      manifest && !options.all
        ? ` To close: ${desire({ host, registry, manifest }).command('reconcile', '--apply')}`
        : '';
    const totals = gap.length > 0 ? `${count(gap.length, 'gap')}: ${some(gap)}.${mends}` : 'No gap.';
    return [...grid(out, [['', ...surfaces.keys()], ...rows]), '', totals];
  });
  return gap.length > 0 ? 1 : 0;
}
