import type { Capability, Manifest } from '../api/manifest.ts';
import type { Provider, Terms } from '../api/provider.ts';
import type { Library } from '../api/registry.ts';
import { providerOf } from '../api/registry.ts';
import { AcbError, orFault } from '../base/errors.ts';
import type { Host } from '../base/host.ts';

/** A capability, with what its provider says of lending it. */
export interface Part {
  readonly capability: Capability;
  readonly provider: Provider;
  readonly terms: Terms;
}

export function partOf(host: Host, library: Library, capability: Capability, given: readonly string[] = []): Part {
  const provider = providerOf(library, capability);
  return { capability, provider, terms: provider.terms(capability, given, host) };
}

/** The manifest's credentials, of whichever provider, but for those of a broken plugin. Asking fetches nothing. */
export function credentialsIn(host: Host, library: Library, manifest: Manifest): Part[] {
  return [...manifest.capabilities.values()].flatMap((capability) => {
    const part = partOrFault(host, library, capability);
    return part instanceof AcbError || !part.terms.fields ? [] : part;
  });
}

/** For a look over all capabilities, which one that cannot be used must not stop. */
export function partOrFault(host: Host, library: Library, capability: Capability): Part | AcbError {
  // With a command given, no provider has to look for a program of its own.
  return orFault(() => partOf(host, library, capability, [host.node]));
}

/** The variables that hold the manifest's credentials, but for those of the credentials in `kept`. */
export function sourceVariables(host: Host, library: Library, manifest: Manifest, kept: readonly unknown[] = []) {
  const credentials = credentialsIn(host, library, manifest);
  const needed = credentials.flatMap(({ capability, terms }) => (kept.includes(capability.id) && terms.consumes) || []);
  return credentials.flatMap(({ terms }) => terms.consumes ?? []).filter((name) => !needed.includes(name));
}
