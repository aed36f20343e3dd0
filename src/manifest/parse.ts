import type { Manifest, Origin, Registry } from '../api/index.ts';
import { AcbError } from '../base/errors.ts';
import { isTable } from '../base/values.ts';
import { readAgents } from './agents.ts';
import { readCapabilities } from './capabilities.ts';
import { readRoles } from './roles.ts';
import { readSinks } from './sinks.ts';
import { lineOf, parseToml } from './syntax.ts';
import { quoted, type Reading, suggest } from './table.ts';

/** A new top-level table is a name here, a reader like `readCapabilities`, and a field of `Manifest`. */
const TABLES = ['capability', 'provenance', 'agent', 'role'];

/** Validates the whole text. The first fault is a `MANIFEST_ERROR` with file and line. */
export function parseManifest(text: string, registry: Registry, origin: Origin): Manifest {
  const document = parseToml(text, origin.path);
  const reading: Reading = {
    registry,
    origin,
    refuse(table, { key, message, hint }) {
      const line = lineOf(text, key === undefined ? table : [...table, key]);
      throw new AcbError('MANIFEST_ERROR', `${origin.path}:${line}: ${message}`, { hint, reason: message });
    },
  };
  for (const key of Object.keys(document)) {
    if (!TABLES.includes(key)) reading.refuse([key], strayName(key, document[key]));
  }
  const capabilities = readCapabilities(document.capability, reading);
  return {
    path: origin.path,
    trusted: origin.trusted,
    capabilities,
    sinks: readSinks(document.provenance, capabilities, reading),
    agents: readAgents(document.agent, capabilities, reading),
    roles: readRoles(document.role, capabilities, reading),
    document,
  };
}

function strayName(key: string, value: unknown) {
  const header = 'under a header such as [capability."cred:name"]';
  if (!isTable(value) && !(Array.isArray(value) && isTable(value[0]))) {
    return { message: `the key ${quoted(key)} stands outside any table`, hint: `Put it ${header}.` };
  }
  const meant = suggest(key.replace(/ies$/, 'y'), TABLES);
  return { message: `unknown table ${quoted(key)}`, hint: meant ?? `A capability goes ${header}.` };
}

export function emptyManifest(registry: Registry, origin?: Origin): Manifest {
  return parseManifest('', registry, origin ?? { path: '', trusted: true, inConfig: false });
}
