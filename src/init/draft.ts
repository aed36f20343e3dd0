// From a machine to the tables of its manifest.

import type {
  Capability,
  Draft,
  DraftedTable,
  Drafting,
  Example,
  LeftOut,
  Origin,
  Provider,
  Registry,
} from '../api/index.ts';
import { AcbError, expected } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import { canonical, sameValue } from '../base/values.ts';
import { parseManifest } from '../manifest/parse.ts';
import type { Found, Machine } from './machine.ts';
import { Names, slugOf } from './names.ts';
import { literalSecret, type Obstacle, uncopyable, unsupported, unusable } from './obstacles.ts';
import { redacted, withholding } from './redact.ts';
import { tableText } from './render.ts';

export interface Drafted {
  readonly entries: DraftedTable[];
  readonly leftOut: LeftOut[];
  readonly adoptions: { found: Found; id: string; secrets: [] }[];
  readonly examples: NonNullable<Drafting['example']>[];
}

interface Work extends Drafted {
  readonly host: Host;
  readonly registry: Registry;
  readonly origin: Origin;
  readonly machine: Machine;
  readonly names: Names;
  /** The user's own working servers that no table stands for yet. */
  readonly open: Set<Found>;
}

export async function draftTables(host: Host, registry: Registry, origin: Origin, machine: Machine): Promise<Drafted> {
  const lists = { entries: [], leftOut: [], adoptions: [], examples: [] };
  const work: Work = { host, registry, origin, machine, names: new Names(machine), open: new Set(), ...lists };
  for (const found of machine.servers) {
    const obstacle = unusable(found, host);
    if (obstacle) leave(work, found, obstacle);
    else work.open.add(found);
  }
  const drafters = new Map<Provider, Drafting>();
  for (const provider of registry.providers.values()) {
    if (provider.init) drafters.set(provider, await provider.init());
  }
  for (const [provider, drafting] of drafters) {
    if (drafting.example) work.examples.push(drafting.example);
    await discover(work, provider, drafting);
  }
  const copier = [...drafters].find(([, drafting]) => drafting.copy);
  if (copier) await copyServers(work, ...copier);
  return work;
}

async function discover(work: Work, provider: Provider, drafting: Drafting): Promise<void> {
  const { host, machine, open } = work;
  const claimed = new Map<Draft, Found[]>();
  for (const draft of drafting.discover?.(host, serversOf(open)) ?? []) {
    const id = `${provider.name}:${draft.name}`;
    if (machine.foreign.some((owned) => owned.capability === id)) continue;
    const capability = await parsed(work, [{ id, settings: draft.settings }]);
    if (capability instanceof AcbError) throw capability;
    const claimable = [...open].filter(({ server }) => capability && provider.reconcile?.claim?.(capability, server));
    // reconcile repairs one server in each harness.
    const holders = claimable.filter((found) => found === claimable.find(({ harness }) => harness === found.harness));
    for (const found of holders) open.delete(found);
    claimed.set(draft, holders);
  }
  const taken = [...claimed.values()].flat();
  const rivals = machine.servers.filter(
    (found) => !taken.includes(found) && isUsers(found) && provider.doctor?.recognises?.(found.server),
  );
  for (const found of rivals.filter((each) => open.has(each))) {
    const own = unsupported(`It is set up in a way that an ${provider.name} capability would not keep.`);
    leave(work, found, literalSecret(found) ?? own);
  }
  for (const [draft, holders] of claimed) {
    const usual = `${provider.name}-${draft.name}`;
    const shim = work.names.take([usual], holders);
    const settings = { ...(shim !== usual && { shim }), ...draft.settings };
    const repairs = holders.map((found) => `${labelOf(found)} will run from disk, with its other settings kept.`);
    const secrets = holders.flatMap((found) => literalSecret(found)?.reason.replace('It', labelOf(found)) ?? []);
    const notes = [...draft.notes, ...repairs, ...secrets];
    add(work, { ...draft, id: `${provider.name}:${draft.name}`, settings, notes }, holders, rivals);
  }
}

async function copyServers(work: Work, provider: Provider, drafting: Drafting): Promise<void> {
  const groups = new Map<string, { draft: Omit<Draft, 'name'>; holders: [Found, ...Found[]] }>();
  for (const found of work.open) {
    const draft = await copyOf(work, provider, drafting, found);
    if (!draft) continue;
    const key = canonical({ ...found.server, name: '' });
    const group = groups.get(key);
    if (group) group.holders.push(found);
    else groups.set(key, { draft, holders: [found] });
  }
  const spread = new Set<string>();
  for (const { draft, holders } of [...groups.values()].sort((a, b) => b.holders.length - a.holders.length)) {
    const [{ server, harness }] = holders;
    const slug = slugOf(server.name);
    const slugs = holders.map((found) => slugOf(found.server.name));
    const shim = work.names.take([slug, `${slug}-${harness}`], holders);
    const isAlike = ({ server: other }: Found) =>
      slugs.includes(slugOf(other.name)) || sameValue([other.argv, other.url], [server.argv, server.url]);
    const rivals = work.machine.servers.filter((found) => !holders.includes(found) && isUsers(found) && isAlike(found));
    const notes = [`From ${holders.map(labelOf).join(', ')}, kept as it is.`, ...draft.notes];
    if (shim !== slug) notes.push(`The name ${slug} is taken by another server or skill.`);
    const entry = { ...draft, id: `${provider.name}:${shim}`, settings: { shim, ...draft.settings }, notes };
    add(work, entry, holders, rivals, spread.has(slug));
    spread.add(slug);
    for (const found of holders) work.adoptions.push({ found, id: entry.id, secrets: [] });
  }
}

async function copyOf(work: Work, provider: Provider, drafting: Drafting, found: Found) {
  const other = uncopyable(found);
  const obstacle = literalSecret(found) ?? other;
  if (obstacle) {
    const name = slugOf(found.server.name);
    const safe = other?.kind === 'unsupported' ? undefined : redacted(found.server, name);
    const recipe = safe && drafting.withCredentials?.(name, safe);
    const isSound = recipe && !((await parsed(work, recipe)) instanceof AcbError);
    return leave(work, found, obstacle, isSound ? { recipe, withholding: withholding(work.machine, safe) } : {});
  }
  const draft = drafting.copy?.(found.server, work.host);
  if (!draft || 'refusal' in draft) return leave(work, found, unsupported(draft?.refusal ?? 'It cannot be declared.'));
  const id = `${provider.name}:server`;
  const fault = await parsed(work, [{ id, settings: draft.settings }]);
  if (!(fault instanceof AcbError)) return draft;
  const cause = (fault.extras.reason ?? fault.message).replace(`${id}: `, '');
  return leave(work, found, unsupported(`The manifest would refuse it: ${cause}.`));
}

/** A harness with a rival and no holder is not listed: it would end up with two servers for one job. */
function add(
  work: Work,
  entry: Omit<DraftedTable, 'harnesses'>,
  holders: Found[],
  rivals: Found[],
  holdersOnly = false,
) {
  const isIn = (list: readonly Found[], harness: string) => list.some((found) => found.harness === harness);
  const harnesses = work.machine.harnesses.filter(
    (harness) => isIn(holders, harness) || (!holdersOnly && !isIn(rivals, harness)),
  );
  const avoided = rivals.filter(({ harness }) => work.machine.harnesses.includes(harness) && !isIn(holders, harness));
  const notes = [
    ...entry.notes,
    ...avoided.map((found) => `${found.harness} is not listed: it has its own ${JSON.stringify(found.server.name)}.`),
    ...(holdersOnly ? ['The other harnesses get the server of that name above.'] : []),
  ];
  if (harnesses.length > 0) work.entries.push({ ...entry, harnesses, notes });
  else for (const found of holders) leave(work, found, unsupported('Each other harness has a server like it.'));
}

function leave(
  work: Work,
  found: Found,
  obstacle: Obstacle,
  way: Pick<LeftOut, 'recipe' | 'withholding'> = {},
): undefined {
  const secret = obstacle.kind === 'secret' ? undefined : literalSecret(found);
  const reason = [obstacle.reason, secret?.reason].filter(Boolean).join(' ');
  const { harness, path, server } = found;
  work.open.delete(found);
  work.leftOut.push({ name: server.name, harness, path, kind: obstacle.kind, reason, ...way });
}

/** The first table as the manifest's own reader takes it, or its refusal. */
async function parsed({ registry, origin, machine }: Work, tables: readonly Example[]) {
  try {
    const texts = await Promise.all(tables.map((table) => tableText(table, machine.harnesses)));
    const [first]: Iterable<Capability> = parseManifest(texts.join('\n'), registry, origin).capabilities.values();
    return first;
  } catch (error) {
    return expected(error);
  }
}

function isUsers({ owned, loaded }: Found): boolean {
  return !owned && loaded.entries.some(({ layer }) => layer.own);
}

function labelOf({ harness, server }: Found): string {
  return `${harness}'s ${JSON.stringify(server.name)}`;
}

function serversOf(found: Iterable<Found>) {
  return [...found].map(({ server }) => server);
}
