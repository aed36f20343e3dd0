import { AcbError } from '../base/errors.ts';
import { nearestName } from '../base/nearest.ts';
import type { Adapter } from './adapter.ts';
import type { Capability, Manifest } from './manifest.ts';
import type { Provider } from './provider.ts';
import type { SecretSource } from './source.ts';
import { unusableProvider } from './unusable.ts';

/** The harnesses and kinds of capability that this run knows, by name. */
export interface Library {
  readonly adapters: ReadonlyMap<string, Adapter>;
  readonly providers: ReadonlyMap<string, Provider>;
  readonly broken: readonly BrokenPlugin[];
}

export interface Parts {
  readonly adapters: Adapter[];
  readonly providers: Provider[];
  readonly sources: SecretSource[];
}

export interface BrokenPlugin {
  readonly path: string;
  /** A sentence that names the plugin. */
  readonly detail: string;
}

export function providerOf(library: Library, capability: Capability): Provider {
  if (capability.unusable) return unusableProvider(capability.unusable);
  const provider = library.providers.get(capability.provider);
  if (!provider) throw new AcbError('INTERNAL_ERROR', `no provider is registered for ${capability.id}`);
  return provider;
}

/** The credentials that are lent with a capability. The manifest's reader has made sure that each is declared. */
export function requiredBy(library: Library, manifest: Manifest, capability: Capability): Capability[] {
  const ids = new Set(providerOf(library, capability).requires?.(capability));
  return [...ids].flatMap((id) => manifest.capabilities.get(id) ?? []);
}

/** The one that `--harness` names, else all. */
export function adaptersNamed(library: Library, name: string | undefined): Adapter[] {
  return name === undefined ? [...library.adapters.values()] : [adapterOf(library, name)];
}

export function adapterOf(library: Library, name: string): Adapter {
  const adapter = library.adapters.get(name);
  if (adapter) return adapter;
  const names = [...library.adapters.keys()];
  const nearest = nearestName(name, names);
  throw new AcbError('UNKNOWN_HARNESS', `unknown harness ${JSON.stringify(name)}`, {
    hint: nearest ? `Did you mean ${nearest}?` : `Use one of: ${names.join(', ')}.`,
  });
}
