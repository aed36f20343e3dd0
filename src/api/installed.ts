import { exists } from '../base/files.ts';
import type { Host } from '../base/host.ts';
import { findProgram } from '../base/programs.ts';
import type { Adapter } from './adapter.ts';
import type { Registry } from './registry.ts';

export function isInstalled(host: Host, adapter: Adapter): boolean {
  const layout = adapter.layout?.(host);
  if (!layout || exists(adapter.folder(host)) || exists(layout.target.file.path)) return true;
  return adapter.program !== undefined && findProgram(host, adapter.program) !== undefined;
}

export function installedOf(host: Host, adapters: Iterable<Adapter>): Adapter[] {
  return [...adapters].filter((adapter) => isInstalled(host, adapter));
}

/** Whether a capability with no `harnesses` goes to it. */
export function isUsual({ proven, optIn }: Adapter): boolean {
  return Boolean(proven && !optIn);
}

export function installedAndProven(host: Host, adapters: Iterable<Adapter>): string[] {
  return [...adapters].filter((adapter) => isUsual(adapter) && isInstalled(host, adapter)).map(({ name }) => name);
}

/** The names of those that `install-harness all` stands for; of them, the installed ones if there are any. */
export function usualHarnesses(host: Host, registry: Registry): string[] {
  const proven = [...registry.adapters.values()].filter(isUsual);
  const installed = installedAndProven(host, proven);
  return installed.length > 0 ? installed : proven.map((adapter) => adapter.name);
}
