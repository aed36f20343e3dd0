// Whether a user's entry is the server that a table declares.

import { unescape as percentDecoded } from 'node:querystring';
import type { Capability, Manifest, Match, Portable, StoredValue } from '../../src/api/index.ts';
import { BRACED_REFERENCE } from '../../src/api/shapes.ts';
import { isWithin } from '../../src/api/tool-limits.ts';
import { literalPattern } from '../../src/base/escapes.ts';
import { AS_WRITTEN } from '../../src/base/url-secrets.ts';
import { sameValue, stringsIn, type Table, tableAt } from '../../src/base/values.ts';
import { installable } from '../packages/command.ts';
import type { Settings } from './settings.ts';

interface Lent {
  readonly cred: string;
  readonly field: string;
  readonly settings: Table;
}

type Texts = Pick<Portable, 'argv' | 'env' | 'url' | 'headers' | 'cwd'>;

export function matchEntry({ settings }: Capability<Settings>, entry: Portable, manifest: Manifest): Match | undefined {
  const lent = lentBy(settings, manifest);
  const helper = lent.get(settings.headers_from ?? '')?.settings.command;
  // What comes before the line names the server, which has another name in another harness.
  if (stringsIn(helper).at(-1) !== entry.headersCommand?.at(-1)) return undefined;
  if (Boolean(helper) !== Boolean(settings.headers_from)) return undefined;
  const declared = textsOf(declaredBy(settings, lent));
  const written = textsOf(entry);
  if (!sameValue([...declared.keys()].sort(), [...written.keys()].sort())) return undefined;
  const secrets: StoredValue[] = [];
  for (const [place, template] of declared) {
    const text = written.get(place) ?? '';
    const valuesIn = (each: string) => filledIn(template, each, lent, entry.files);
    const values = valuesIn(text) ?? (entry.url === undefined ? undefined : valuesIn(withFallbacks(text)));
    if (!values) return undefined;
    secrets.push(...values.flatMap((each) => storedFor(each, place, entry)));
  }
  const limit = { allow: settings.allow_tools, deny: settings.deny_tools ?? [] };
  const [shortfall] = [
    ...(secrets.length > 0 ? ['holds a literal secret'] : []),
    ...(isWithin(entry.limit, limit) ? [] : ["lacks the capability's limit on tools"]),
    ...(installable(entry.argv) ? ['is fetched at every launch, so it fails with no network'] : []),
  ];
  return { secrets, shortfall, isNarrower: !isWithin(limit, entry.limit) };
}

export function withFallbacks(text: string, isWanted = (_name: string) => true): string {
  return text.replace(BRACED_REFERENCE, (whole, name, fallback) => (fallback && isWanted(name) ? fallback : whole));
}

/** By variable, for each field that `inject` names. */
function lentBy({ creds = [] }: Settings, { capabilities }: Manifest): Map<string, Lent> {
  return new Map(
    creds.flatMap((cred) => {
      const settings = tableAt(capabilities.get(cred)?.settings) ?? {};
      const injected = Object.entries(tableAt(settings, 'inject') ?? {});
      return injected.map(([field, variable]) => [`${variable}`, { cred, field, settings }] as const);
    }),
  );
}

/** As an entry would have it. A variable that the table names nowhere is one that the server itself reads. */
function declaredBy(settings: Settings, lent: ReadonlyMap<string, Lent>): Texts {
  const { command = [], env = {}, url, headers = {}, cwd, expand } = settings;
  const spelled = (text: string) => (expand ? text : text.replaceAll('${', () => '$${'));
  const argv = command.map(spelled);
  const used = [...argv, ...Object.values(env), cwd].join(' ');
  const isUsed = (name: string) => [...used.matchAll(/(?<!\$)\$\{(\w+)/g)].some(([, each]) => each === name);
  const own = url === undefined ? [...lent.keys()].filter((name) => !isUsed(name)) : [];
  return { argv, url, headers, cwd, env: { ...Object.fromEntries(own.map((name) => [name, `\${${name}}`])), ...env } };
}

function textsOf({ argv, env, url, headers, cwd }: Texts): Map<string, string> {
  const usedElsewhere = [
    ...argv,
    cwd,
    ...Object.entries(env).map(([name, text]) => (text === `\${${name}}` ? '' : text)),
  ].join(' ');
  // A variable that is only passed on, and is used elsewhere, arrives either way.
  const isImplied = (name: string, text: string) =>
    text === `\${${name}}` && usedElsewhere.replaceAll('$${', '').includes(text);
  return new Map([
    ...argv.map((text, at) => [`word ${at}`, text] as const),
    ...Object.entries(env).flatMap(([name, text]) => (isImplied(name, text) ? [] : [[`env ${name}`, text] as const])),
    ...Object.entries(headers).map(([name, text]) => [`header ${name.toLowerCase()}`, text] as const),
    ['url', url ?? ''],
    ['cwd', cwd ?? ''],
  ]);
}

/** The literal values that make `text` of `template`; undefined when none do. */
function filledIn(template: string, text: string, lent: ReadonlyMap<string, Lent>, files: Portable['files']) {
  const slots: Lent[] = [];
  const reference = (name: unknown) => String.raw`\$\{${name}(?::-[^}]*)?\}`;
  const patternOf = (part: string) => {
    const [, name = ''] = /^\$\{(\w+)(?::-[^}]*)?\}$/.exec(part) ?? [];
    const each = lent.get(name);
    if (!each) return literalPattern(part);
    const { source, from_env, command } = each.settings;
    if (source === 'env') return reference(from_env);
    if (source !== 'keyring' && source !== 'file') {
      return reference(Object.keys(files).find((file) => sameValue(command, ['cat', files[file]])) ?? '(?!)');
    }
    slots.push(each);
    return String.raw`((?:\$\$\{|(?!\$\{)[^])+?)`;
  };
  const parts = template.split(/((?<!\$)\$\{\w+(?::-[^}]*)?\})/);
  const found = new RegExp(`^${parts.map(patternOf).join('')}$`).exec(text);
  return found
    ? slots.map((each, at) => ({ ...each, value: found[at + 1]?.replaceAll('$${', () => '${') ?? '' }))
    : undefined;
}

/** The bridge encodes what it puts into an address. */
function storedFor(
  { cred, field, settings, value }: Lent & StoredValue,
  place: string,
  { login }: Portable,
): StoredValue[] {
  const written = place === 'url' ? value : (login ?? value);
  const copy = stringsIn(settings.fields).includes(field + AS_WRITTEN)
    ? [{ cred, field: field + AS_WRITTEN, value: written }]
    : [];
  return [{ cred, field, value: place === 'url' ? percentDecoded(value) : value, isDerived: copy.length > 0 }, ...copy];
}
