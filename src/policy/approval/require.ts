import type { Manifest } from '../../api/index.ts';
import { AcbError, orFault } from '../../base/errors.ts';
import { valueHash } from '../../base/hash.ts';
import type { Host } from '../../base/host.ts';
import { shellLine } from '../../base/shell.ts';
import { projectFault } from '../project.ts';
import { definitionOf, type Kind } from './definitions.ts';
import { readStore } from './store.ts';

/**
 * Throws `NOT_APPROVED` unless each named definition is approved, or nothing ever was. A sink's name is its key in
 * `[provenance]`. A name that the manifest does not define passes. The caller records the refusal.
 */
export function requireApproved(host: Host, manifest: Manifest, kind: Kind, names: readonly string[]): void {
  const distrust = projectFault(host, manifest);
  if (distrust) throw distrust;
  const store = manifest.approved ? undefined : readStore(host);
  if (!store) return;
  for (const name of names) {
    const definition = definitionOf(manifest, kind, name);
    if (!definition) continue;
    const { title, settings, file } = definition;
    const hash = valueHash(settings);
    if (Object.values(store).some((approvals) => approvals[title]?.hash === hash)) continue;
    const wasApproved = Object.values(store).some((approvals) => approvals[title]);
    const state = wasApproved ? 'has changed, and is not approved' : 'is not approved';
    const review = shellLine(['acb', 'approve', '-m', manifest.path]);
    throw new AcbError('NOT_APPROVED', `the ${title}${file ? `, from ${file},` : ''} ${state}`, {
      hint: `A person reviews it in their own terminal, then adds --apply: ${review}`,
    });
  }
}

/** What `requireApproved` would throw, for a caller that goes on with the rest. */
export function approvalFault(...asked: Parameters<typeof requireApproved>): AcbError | undefined {
  return orFault(() => void requireApproved(...asked));
}
