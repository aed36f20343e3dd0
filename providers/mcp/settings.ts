import * as z from 'zod/mini';
import type { Capability, Problem, Server } from '../../src/api/index.ts';
import { argv, flag, listOf, matching, type SettingsOf, tableOf } from '../../src/manifest/keys.ts';
import { quoted } from '../../src/manifest/table.ts';
import { literalSecretPlaces } from '../../src/secrets/literals.ts';
import { PLACEHOLDER, variablesIn } from './address.ts';

const EXAMPLE = `{ Authorization = "Bearer \${API_TOKEN}" }`;

export const keys = () => ({
  command: z.optional(argv()),
  env: z.optional(tableOf(matching(/^[^\0]*$/, 'must be text in quotes'), '{ LOG_LEVEL = "warn" }')),
  url: z.optional(matching(/^https?:\/\/\S+$/, 'must be an address in quotes that starts with http:// or https://')),
  headers: z.optional(tableOf(matching(/^[\t -~]*$/, 'must be one line of ASCII text in quotes'), EXAMPLE)),
  bridge: z.optional(flag()),
  creds: z.optional(listOf(matching(/^cred:./, 'must be the id of a credential, such as "cred:api"'), '["cred:api"]')),
});

export type Settings = SettingsOf<ReturnType<typeof keys>>;

/** How harnesses write a variable's value into an entry. */
const REFERENCE = /\$\{|\{(env|file):|^(Bearer )?\$[A-Z_][A-Z\d_]*$/;
const DECLARE = 'Move it into a credential, and list that in `creds`.';
const IN_HEADER = `${DECLARE} A header can then use its variable: headers = ${EXAMPLE}.`;
const IN_VARIABLE = `${DECLARE} The server gets it as the variable that the credential's \`inject\` names.`;

export function validate({ settings }: Capability<Settings>): Problem[] {
  const { command, url } = settings;
  if (command && url) return [{ key: 'url', message: 'command and url cannot both be set', hint: 'Keep one.' }];
  if (command) return [...literalSecrets(settings), ...localProblems(settings)];
  if (url) return [...literalSecrets(settings), ...urlProblems(url), ...headerProblems(settings)];
  const hint = 'Add command = ["/path/to/server"] for a local one, or url = "https://..." for a remote one.';
  return [{ message: 'a server needs command or url', hint }];
}

/** By custom, an address that ends in /sse has only the older transport, which not every harness speaks. */
export function isBridged({ url = '', creds, bridge }: Settings): boolean {
  return bridge ?? (creds !== undefined || /\/sse\/?(\?|$)/.test(url));
}

/** The table as a harness's entry would have it. */
export function asServer({ command = [], env = {}, url, headers = {} }: Settings): Omit<Server, 'name'> {
  return { argv: command, env, url, headers };
}

function literalSecrets(settings: Settings): Problem[] {
  return (['command', 'env', 'url', 'headers'] as const).flatMap((key) =>
    literalSecretPlaces({ name: '', ...asServer({ [key]: settings[key] }) }).map((place) => ({
      key,
      message: `${place} seems to hold a literal secret`,
      hint: settings.url ? IN_HEADER : IN_VARIABLE,
    })),
  );
}

function localProblems(settings: Settings): Problem[] {
  const key = (['headers', 'bridge'] as const).find((name) => settings[name] !== undefined);
  if (key) return [{ key, message: `${key} applies only to a server with url`, hint: 'Remove it.' }];
  return Object.entries(settings.env ?? {}).flatMap(([name, value]): Problem[] => {
    if (!/^[A-Za-z_][\w.-]*$/.test(name)) return [{ key: 'env', message: `${quoted(name)} is not a variable's name` }];
    if (!REFERENCE.test(value)) return [];
    const hint = `Write the value itself. For a secret, list a credential in \`creds\` whose \`inject\` names the variable.`;
    return [{ key: 'env', message: `env (${quoted(name)}) refers to a variable, and env is not expanded`, hint }];
  });
}

function urlProblems(url: string): Problem[] {
  const key = 'url';
  if (REFERENCE.test(url)) return [{ key, message: 'url refers to a variable, and only headers may', hint: IN_HEADER }];
  if (!URL.canParse(url)) return [{ key, message: 'url is not a valid address', hint: 'Check its host and port.' }];
  const { username, password } = new URL(url);
  return username || password ? [{ key, message: 'url holds a login', hint: IN_HEADER }] : [];
}

function headerProblems({ env, headers = {}, creds, bridge }: Settings): Problem[] {
  const key = 'headers';
  if (creds && bridge === false) {
    return [{ key: 'bridge', message: 'only the bridge keeps a credential out of the configs', hint: 'Remove it.' }];
  }
  if (env) return [{ key: 'env', message: 'env applies only to a server with command', hint: 'Remove it.' }];
  const hint = `Write it as in headers = ${EXAMPLE}, with a variable that a credential in \`creds\` injects.`;
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) return [{ key, message: `${quoted(name)} is not a header's name` }];
    if (REFERENCE.test(value.replace(PLACEHOLDER, '-'))) {
      return [
        { key, message: `headers (${quoted(name)}) refers to a variable in a form that acb does not read`, hint },
      ];
    }
  }
  const usesVariables = variablesIn(...Object.values(headers)).length > 0;
  if (usesVariables && !creds) return [{ key, message: 'a header uses a variable, and there is no creds', hint }];
  return creds && !usesVariables ? [{ key: 'creds', message: 'no header uses these credentials', hint }] : [];
}
