import type { Host } from '../host.ts';
import type { Manifest } from '../manifest/types.ts';
import type { Library } from '../parity/library.ts';
import { type Part, partOf } from './check.ts';

/** The manifest's credentials, of whichever provider. Asking fetches nothing. */
export function credentialsIn(host: Host, library: Library, manifest: Manifest): Part[] {
  // With a command given, no provider has to look for a program of its own.
  const parts = [...manifest.capabilities.values()].map((capability) => partOf(host, library, capability, [host.node]));
  return parts.filter(({ terms }) => terms.fields);
}
