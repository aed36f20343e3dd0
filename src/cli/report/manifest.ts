import type { Workspace } from '../../api/index.ts';
import { some, withTilde } from './layout.ts';

/** doctor's heading: the manifest, what each included file gives, and the manifests that are not read. */
export function manifestLines({ host, manifest }: Workspace, hidden: readonly string[]): string[] {
  const capabilities = [...manifest.capabilities.values()];
  const included = manifest.includes.map((path) => {
    const ids = capabilities.flatMap(({ id, origin }) => (origin.path === path ? id : []));
    return `Includes: ${path} (${some(ids, 2) || 'no capability'})`;
  });
  const unread = hidden.map((path) => `Hides: ${path}, which is read only with -m or include`);
  return [`Manifest: ${manifest.path || 'none'}`, ...[...included, ...unread].map((line) => withTilde(host, line))];
}
