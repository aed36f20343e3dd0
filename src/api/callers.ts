import type { Host } from '../base/host.ts';
import type { Adapter } from './adapter.ts';
import type { Caller } from './provider.ts';
import { adapterOf, type Registry } from './registry.ts';

/** The harness that asks: the one named by `--harness` or `$ACB_HARNESS`, else each one whose marker is set. */
export function callersOf(host: Host, registry: Registry, flag?: string): Caller[] {
  const named = flag || host.env.ACB_HARNESS;
  const adapters = named ? [adapterOf(registry, named)] : markedHarnesses(host, registry);
  return adapters.map((adapter) => asCaller(host, adapter));
}

export function markedHarnesses(host: Host, registry: Registry): Adapter[] {
  return [...registry.adapters.values()].filter((adapter) => adapter.markers.some((marker) => host.env[marker]));
}

export function asCaller(host: Host, adapter: Adapter): Caller {
  return { name: adapter.name, folder: adapter.folder(host) };
}
