import type { ManifestDraft } from '../../init/index.ts';
import { adviceFor } from '../../init/render.ts';

export function draftJson(
  { path, exists, text, harnesses, entries, leftOut, warnings }: ManifestDraft,
  apply: boolean,
) {
  return {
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
}
