// Why a user's server cannot go into the manifest as it is.

import { basename } from 'node:path';
import type { LeftOut } from '../api/index.ts';
import type { Host } from '../base/host.ts';
import { canonical, sameValue } from '../base/values.ts';
import { quoted } from '../manifest/table.ts';
import { suspectPlaces } from '../secrets/literals.ts';
import { switchAgainst } from '../wiring/survey.ts';
import type { Found } from './machine.ts';

export type Obstacle = Pick<LeftOut, 'kind' | 'reason'>;

/** Keys whose loss changes neither what runs nor what it may do. */
const HARMLESS = /timeout|^(type|enabled|disabled|required|description|trust|alwaysAllow|autoApprove)$/i;
const TRANSPORTS = /^(stdio|local|remote|http|streamable-?http)$/i;
const REFERENCE = /\$\{|\{(env|file):/;

/** What keeps it from counting as the user's own working server. */
export function unusable({ survey, loaded, server, owned }: Found, host: Host): Obstacle | undefined {
  const { own, disabledIn, shapeFault, entries } = loaded;
  if (owned) return { kind: 'wired', reason: `acb wired it, as ${owned.capability} of ${owned.manifest}.` };
  const isAcb = (word: string) => word === host.entry || /^acb(\.cjs|\.cmd)?$/.test(basename(word));
  if (server.argv.slice(0, 2).some(isAcb)) return { kind: 'wired', reason: 'It already runs through acb.' };
  if (!entries.some(({ layer }) => layer.own)) return { kind: 'project', reason: 'It belongs to one project.' };
  if (disabledIn || switchAgainst(survey, 'server', server.name) || own?.entry.disabled === true) {
    return { kind: 'disabled', reason: 'It is switched off.' };
  }
  if (shapeFault) return unsupported(`It cannot load: ${shapeFault}.`);
  return own ? undefined : unsupported('It names no command and no address.');
}

export function literalSecret({ loaded }: Found): Obstacle | undefined {
  const places = new Set(loaded.entries.flatMap(({ server }) => suspectPlaces(server)));
  if (places.size === 0) return undefined;
  return { kind: 'secret', reason: `It seems to hold a literal secret: ${[...places].join(', ')}.` };
}

/** What a copy would lose, or would take as text where the harness fills in a value. */
export function uncopyable({ survey, loaded, server, harness }: Found): Obstacle | undefined {
  const { dialect } = survey.layout;
  const { name: _, ...parts } = server;
  const entry = loaded.own?.entry ?? {};
  const carried = ['command', 'args', 'url', 'httpUrl', dialect.envKey, dialect.headersKey];
  const isBlank = (value: unknown) => ['{}', '[]', '""', 'null'].includes(canonical(value));
  const lost = Object.keys(entry).filter(
    (key) => !carried.includes(key) && !HARMLESS.test(key) && !isBlank(entry[key]),
  );
  if (lost.length > 0) return unsupported(`The manifest has no key for its ${lost.map(quoted).join(', ')}.`);
  if (server.url !== undefined && isEventStream(server.url, entry, dialect.remote(server.url))) {
    return unsupported('It uses another transport than streamable HTTP, which is the one that acb wires.');
  }
  const layered = dialect.merge === 'keys' && loaded.entries.filter(({ layer }) => layer.own).length > 1;
  if (layered && !sameValue(loaded.effective, server))
    return unsupported('Its settings are spread over several files.');
  const texts = canonical(parts);
  if (!dialect.expands?.test(texts) && !REFERENCE.test(canonical([server.env, server.headers, server.url]))) {
    return undefined;
  }
  return { kind: 'reference', reason: `It refers to a variable or file in ${harness}'s own way.` };
}

export function unsupported(reason: string): Obstacle {
  return { kind: 'unsupported', reason };
}

function isEventStream(url: string, entry: Readonly<Record<string, unknown>>, streamable: object): boolean {
  if (/\/sse\/?($|\?)/.test(url)) return true;
  if (typeof entry.type === 'string') return !TRANSPORTS.test(entry.type);
  // Where streamable HTTP has a key of its own, `url` means the older transport.
  return 'httpUrl' in streamable && entry.httpUrl === undefined;
}
