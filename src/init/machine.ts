// The installed harnesses and the servers in them.

import { isFile } from '../files.ts';
import type { Host } from '../host.ts';
import type { Server } from '../parity/adapter.ts';
import { keyOf, type Owned, readLedger } from '../parity/ledger.ts';
import type { Library } from '../parity/library.ts';
import { recover } from '../parity/recover.ts';
import { readSeal } from '../parity/seal.ts';
import {
  isInstalled,
  type LoadedServer,
  readOwnable,
  type Survey,
  skillPath,
  survey,
  usualHarnesses,
} from '../parity/survey.ts';

export interface Machine {
  readonly surveys: readonly Survey[];
  /** The harnesses that a draft may list. */
  readonly harnesses: readonly string[];
  readonly servers: readonly Found[];
  /** What acb has wired for other manifests that still exist. */
  readonly foreign: readonly Owned[];
}

/** One harness's server. */
export interface Found {
  readonly survey: Survey;
  readonly loaded: LoadedServer;
  readonly harness: string;
  readonly path: string;
  readonly server: Server;
  /** Present when acb wired or repaired it. */
  readonly owned: Owned | undefined;
}

/** `manifest` is the path that the draft is for. */
export async function readMachine(host: Host, library: Library, manifest: string): Promise<Machine> {
  const surveys: Survey[] = [];
  for (const adapter of library.adapters.values()) {
    const layout = adapter.layout?.(host);
    if (layout && isInstalled(host, adapter)) surveys.push(await survey(adapter, layout));
  }
  const ledger = readLedger(host);
  const wiring = new Map(surveys.flatMap((each) => recover(ledger, each)).map((owned) => [keyOf(owned), owned]));
  const servers = surveys.flatMap((each) =>
    [...each.servers].flatMap(([name, loaded]): Found[] => {
      const placed = loaded.own ?? loaded.entries.at(-1);
      if (!placed) return [];
      const { path } = placed.layer.file;
      const owned = wiring.get(keyOf({ part: 'server', path, name }));
      return [{ survey: each, loaded, harness: each.adapter.name, path, server: placed.server, owned }];
    }),
  );
  const foreign = [...wiring.values()].filter((owned) => owned.manifest !== manifest && isFile(owned.manifest));
  return { surveys, harnesses: usualHarnesses(host, library), servers, foreign };
}

/** Picks names for skills and servers that nothing in any harness has yet. */
export class Names {
  readonly #given = new Set<string>();

  constructor(private readonly machine: Machine) {}

  /** The first of `wishes` that is free, else the last with a number. `holders` may already bear the name. */
  take(wishes: readonly string[], holders: readonly Found[]): string {
    for (let round = 0; ; round++) {
      const name = wishes[round] ?? `${wishes.at(-1)}-${round - wishes.length + 2}`;
      if (this.#given.has(name) || this.#isTaken(name, holders)) continue;
      this.#given.add(name);
      return name;
    }
  }

  #isTaken(name: string, holders: readonly Found[]): boolean {
    const { surveys, servers, foreign } = this.machine;
    if (foreign.some((owned) => owned.name === name)) return true;
    if (servers.some((found) => found.server.name === name && !found.owned && !holders.includes(found))) return true;
    return surveys.some(({ layout, switches }) => {
      const skills = [layout.skills, ...layout.rivalSkills].map((folder) => skillPath(folder, name));
      return skills.some(isUsers) || switches.some(({ names, allBut }) => !allBut && names.includes(name));
    });
  }
}

/** Any name as one that every harness accepts for a skill, with room left for a prefix and a number. */
export function slugOf(name: string): string {
  const plain = name.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  return (plain.match(/[a-z0-9]+/g) ?? ['server']).join('-').slice(0, 40).replace(/-$/, '');
}

function isUsers(skill: string): boolean {
  const text = readOwnable(skill);
  return text !== undefined && !(typeof text === 'string' && readSeal(text)?.intact);
}
