import type { Host } from '../base/host.ts';
import type { Adapter } from './adapter.ts';
import type { Caller } from './provider.ts';
import { adapterOf, type Library } from './registry.ts';

/** The harness that asks: the one named by `--harness` or `$ACB_HARNESS`, else each one whose marker is set. */
export function callersOf(host: Host, library: Library, flag?: string): Caller[] {
  const named = flag || host.env.ACB_HARNESS;
  const adapters = named ? [adapterOf(library, named)] : markedHarnesses(host, library);
  return adapters.map((adapter) => asCaller(host, adapter));
}

export function markedHarnesses(host: Host, library: Library): Adapter[] {
  return [...library.adapters.values()].filter((adapter) => adapter.markers.some((marker) => host.env[marker]));
}

export function asCaller(host: Host, adapter: Adapter): Caller {
  return { name: adapter.name, folder: adapter.folder(host) };
}
