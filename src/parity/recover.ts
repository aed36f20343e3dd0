// Brings the ledger, in memory, in line with the files: they may have been edited, or the ledger lost.
import { LAUNCHER_WORDS, parseLauncher } from './launcher.ts';
import { keyOf, type Ledger, type Owned } from './ledger.ts';
import { hashOf, readSeal } from './seal.ts';
import { type Placed, type Survey, skillPath } from './survey.ts';
import { canonical } from './tables.ts';

/** Returns the entries for wiring that this harness now has. */
export function recover(ledger: Ledger, survey: Survey): Owned[] {
  const present = [...ownedSkills(ledger, survey), ...ownedServers(ledger, survey)];
  const keys = new Set(present.map(keyOf));
  for (const [key, owned] of ledger.entries) {
    if (!keys.has(key) && wasSurveyed(owned, survey)) ledger.entries.delete(key);
  }
  for (const owned of present) ledger.entries.set(keyOf(owned), owned);
  return present;
}

export function entryHash(entry: unknown): string {
  return hashOf(canonical(entry));
}

export function placedAt(survey: Survey, { name, path }: Owned): Placed | undefined {
  return survey.servers.get(name)?.entries.find(({ layer }) => layer.own && layer.file.path === path);
}

function* ownedSkills(ledger: Ledger, { adapter, layout, skills }: Survey): Iterable<Owned> {
  for (const [name, text] of skills) {
    const place = { part: 'skill', path: skillPath(layout.skills, name), name } as const;
    const known = ledger.entries.get(keyOf(place));
    const seal = typeof text === 'string' ? readSeal(text) : undefined;
    if (seal?.intact || (seal && !known)) {
      const { manifest, capability } = seal;
      yield { manifest, harness: adapter.name, capability, ...place, hash: seal.intact ? hashOf(`${text}`) : '' };
    } else if (known) yield known;
  }
}

function* ownedServers(ledger: Ledger, { adapter, servers, skills }: Survey): Iterable<Owned> {
  for (const [name, { entries }] of servers) {
    for (const { layer, entry, server } of entries.filter((placed) => placed.layer.own)) {
      const place = { part: 'server', path: layer.file.path, name } as const;
      const known = ledger.entries.get(keyOf(place));
      const launcher = parseLauncher(server.argv);
      if (launcher) {
        const { manifest, capability } = launcher;
        // A server that acb added has a skill of the same name, and no command of its own.
        const wasAdded = skills.has(name) && server.argv.length === LAUNCHER_WORDS;
        const repair = known || wasAdded ? known?.repair : { launcher: [], inserted: LAUNCHER_WORDS };
        const hash = known?.hash ?? entryHash(entry);
        yield { manifest, harness: adapter.name, capability, ...place, hash, ...(repair && { repair }) };
      } else if (known && [known.hash, known.formerHash].includes(entryHash(entry))) {
        yield { ...known, hash: entryHash(entry), formerHash: undefined };
      }
    }
  }
}

/** False for a place in a relocated folder or an unreadable file, of which this survey can say nothing. */
function wasSurveyed({ part, path, name }: Owned, { layout, faults }: Survey): boolean {
  if (part === 'skill') return path === skillPath(layout.skills, name);
  const isOwnLayer = layout.layers.some((layer) => layer.own && layer.file.path === path);
  return part === 'server' && isOwnLayer && !faults.some((fault) => fault.path === path);
}
