// What a harness would load now, read as the harness reads it.
import { join } from 'node:path';
import { readConfig } from '../edit/document.ts';
import { AcbError } from '../errors.ts';
import { exists, isFile, listFolder, MIB, readBytes } from '../files.ts';
import type { Host } from '../host.ts';
import { findProgram } from '../programs.ts';
import { isTable, type Table, valueAt } from '../values.ts';
import type { Adapter, ConfigFile, Layer, Layout, Reader, Server, Switch } from './adapter.ts';
import { readServer, shapeFault } from './dialect.ts';

export interface Survey {
  readonly adapter: Adapter;
  readonly layout: Layout;
  readonly read: Reader;
  /** The text of each skill in the harness's own folder, or why it cannot be read. */
  readonly skills: ReadonlyMap<string, string | AcbError>;
  readonly servers: ReadonlyMap<string, LoadedServer>;
  readonly switches: readonly Switch[];
  /** Files that the harness reads and that it, or acb, cannot use. */
  readonly faults: readonly ConfigFault[];
}

export interface LoadedServer {
  /** What the layers add up to. */
  readonly effective: Server;
  /** Its entries, the winning one last. */
  readonly entries: readonly Placed[];
  /** The winning entry among those that acb may edit and that say what to run. */
  readonly own: Placed | undefined;
  /** The file whose `enabled = false` holds. */
  readonly disabledIn: string | undefined;
  readonly shapeFault: string | undefined;
}

export interface Placed {
  readonly layer: Layer;
  readonly entry: Table;
  readonly server: Server;
}

export interface ConfigFault {
  readonly path: string;
  readonly own: boolean;
  readonly error: AcbError;
}

export function isInstalled(host: Host, adapter: Adapter): boolean {
  const layout = adapter.layout?.(host);
  if (!layout || exists(adapter.folder(host)) || exists(layout.target.file.path)) return true;
  return adapter.program !== undefined && findProgram(host, adapter.program) !== undefined;
}

export async function survey(adapter: Adapter, layout: Layout): Promise<Survey> {
  const documents = new Map<string, Table | undefined | AcbError>();
  const layerFiles = [...layout.layers, ...layout.ignoredLayers].map((layer) => layer.file);
  for (const { path, format } of [...layerFiles, ...(layout.settings ?? [])]) {
    if (!documents.has(path)) documents.set(path, await readConfig(path, format).catch(expected));
  }
  const read: Reader = (file, ...key) => {
    const document = documents.get(file.path);
    return document instanceof AcbError ? undefined : valueAt(document, key);
  };
  const layers = layout.layers.filter((layer) => layer.applies?.(read) ?? true);
  const unreadable = (file: ConfigFile, own: boolean): ConfigFault[] => {
    const error = documents.get(file.path);
    return error instanceof AcbError ? [{ path: file.path, own, error }] : [];
  };
  const faults = [
    ...layers.flatMap((layer) => [...unreadable(layer.file, layer.own ?? false), ...misshapen(layer, read)]),
    ...(layout.settings ?? []).flatMap((file) => unreadable(file, false)),
  ];
  const servers = loadServers(layout, layers, read);
  const switches = layout.switches?.(read) ?? [];
  return { adapter, layout, read, skills: readSkills(layout.skills), servers, switches, faults };
}

export function skillPath(folder: string, name: string): string {
  return join(folder, name, 'SKILL.md');
}

export function skillNames(folder: string): string[] {
  return listFolder(folder).filter((name) => isFile(skillPath(folder, name)));
}

/** A small file that acb may own: its text, undefined when it is missing, or why it cannot be read. */
export function readOwnable(path: string): string | undefined | AcbError {
  try {
    return readBytes(path, 4 * MIB)?.toString();
  } catch (error) {
    return expected(error);
  }
}

function readSkills(folder: string): Map<string, string | AcbError> {
  const skills = new Map<string, string | AcbError>();
  for (const name of listFolder(folder)) {
    const text = readOwnable(skillPath(folder, name));
    if (text !== undefined) skills.set(name, text);
  }
  return skills;
}

function misshapen(layer: Layer, read: Reader): ConfigFault[] {
  const { path } = layer.file;
  if (isTable(read(layer.file, ...layer.key) ?? {})) return [];
  const hint = 'Make it a table of servers by name, or remove it.';
  const error = new AcbError('CONFIG_ERROR', `\`${layer.key.at(-1)}\` in ${path} is not a table`, { hint });
  return [{ path, own: layer.own ?? false, error }];
}

function loadServers({ dialect }: Layout, layers: readonly Layer[], read: Reader): Map<string, LoadedServer> {
  const byName = new Map<string, Placed[]>();
  for (const layer of layers) {
    const table = read(layer.file, ...layer.key);
    for (const [name, value] of Object.entries(isTable(table) ? table : {})) {
      const entry = isTable(value) ? value : {};
      byName.set(name, [...(byName.get(name) ?? []), { layer, entry, server: readServer(dialect, name, entry) }]);
    }
  }
  const load = (name: string, entries: readonly Placed[]): LoadedServer => {
    const counted = dialect.merge === 'keys' ? entries : entries.slice(-1);
    const merged: Table = Object.fromEntries(counted.flatMap(({ entry }) => Object.entries(entry)));
    const switched = counted.findLast(({ entry }) => entry.enabled !== undefined);
    return {
      effective: readServer(dialect, name, merged),
      entries,
      own: entries.findLast(({ layer, server }) => layer.own && (server.argv.length > 0 || server.url !== undefined)),
      disabledIn: dialect.honoursEnabled && switched?.entry.enabled === false ? switched.layer.file.path : undefined,
      shapeFault: shapeFault(dialect, merged),
    };
  };
  return new Map([...byName].map(([name, entries]) => [name, load(name, entries)]));
}

function expected(error: unknown): AcbError {
  if (error instanceof AcbError) return error;
  throw error;
}
