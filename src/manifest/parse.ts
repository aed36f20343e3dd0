import type { Manifest, Origin, Registry } from '../api/index.ts';
import type { Host } from '../base/host.ts';
import { tableAt } from '../base/values.ts';
import { readAgents } from './agents.ts';
import { readCapabilities } from './capabilities.ts';
import { followIncludes } from './include.ts';
import { merge } from './merge.ts';
import { readRoles } from './roles.ts';
import { readSinks } from './sinks.ts';
import { openSource, refuseIn, type Source } from './source.ts';
import type { Reading } from './table.ts';

/** Validates the text, merged with what it includes. The first fault is a `MANIFEST_ERROR` with file and line. */
export function parseManifest(text: string, registry: Registry, origin: Origin, host: Host): Manifest {
  const root = openSource(text, origin);
  return manifestOf(root, followIncludes(root, host), registry);
}

export function emptyManifest(registry: Registry, origin?: Origin): Manifest {
  return manifestOf(openSource('', origin ?? { path: '', trusted: true, inConfig: false }), new Map(), registry);
}

function manifestOf(root: Source, files: ReadonlyMap<Source, readonly Source[]>, registry: Registry): Manifest {
  const { document, disabled, sourceOf } = merge(files, registry);
  const reading: Reading = {
    registry,
    originOf: (table, name) => (sourceOf(table, name) ?? root).origin,
    refuse(path, problem) {
      const [table = '', name = problem.key ?? ''] = path;
      return refuseIn(sourceOf(table, name) ?? root, path, problem);
    },
  };
  const tables = (name: string) => tableAt(document, name);
  const capabilities = readCapabilities(tables('capability'), reading);
  return {
    path: root.origin.path,
    trusted: root.origin.trusted,
    includes: [...files.keys()].flatMap((source) => (source === root ? [] : source.origin.path)),
    capabilities,
    sinks: readSinks(tables('provenance'), capabilities, reading),
    agents: readAgents(tables('agent'), capabilities, reading),
    roles: readRoles(tables('role'), capabilities, reading),
    disabled,
    document,
  };
}
