import { draftManifest } from '../../init/index.ts';
import { adviceFor, leftOutLine } from '../../init/render.ts';
import { saveManifest } from '../../init/save.ts';
import type { Call } from '../call.ts';
import { count, grid, withTilde } from '../report/layout.ts';

export async function run({ host, registry, options, out }: Call<{ readonly apply?: boolean }>): Promise<number> {
  const { apply = false } = options;
  const draft = await draftManifest(host, registry);
  if (apply) await saveManifest(host, registry, draft);
  const { path, exists, text, harnesses, entries, leftOut, warnings } = draft;
  const document = {
    ok: true,
    mode: apply ? 'apply' : 'dry_run',
    path,
    exists,
    harnesses,
    capabilities: entries.map(({ id, harnesses, todo }) => ({ id, harnesses, todo: todo ?? null })),
    left_out: leftOut.map((each) => ({
      ...each,
      recipe: undefined,
      withholding: undefined,
      fix: adviceFor(each) ?? null,
    })),
    warnings,
    manifest: text,
  };
  const summary = () => [
    `Wrote ${path}, with ${count(entries.length, 'capability', 'capabilities')}.`,
    ...(entries.length > 0 ? [''] : []),
    ...grid(out, [[], ...entries.map(({ id, harnesses }) => [`  ${id}`, harnesses.join(', ')])]).slice(1),
    '',
    ...entries.flatMap(({ id, todo }) => (todo ? [`To do for ${id}: ${todo}`] : [])),
    ...leftOut.map((each) => leftOutLine(each) + (adviceFor(each) ? ' The manifest says how to share it.' : '')),
    'Next: read it, then run `acb reconcile --apply`.',
  ];
  // A dry run's stdout is the manifest alone, so that it can be redirected.
  out.result(document, () => (apply ? summary().map((line) => withTilde(host, line)) : text.trimEnd().split('\n')));
  if (out.json) return 0;
  const next = exists ? `${path} exists, and init never overwrites it.` : `To write ${path}: acb init --apply`;
  const notes = [...warnings.map((each) => `warning: ${each}`), ...(apply ? [] : ['', `This is a draft. ${next}`])];
  out.note(...notes.map((line) => withTilde(host, line)));
  return 0;
}
