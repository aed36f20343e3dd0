import type { Server } from '../api/index.ts';
import { canonical } from '../base/values.ts';
import { isSuspect, suspectPlaces } from '../secrets/literals.ts';
import type { Machine } from './machine.ts';

const SCHEME = /^(Bearer|Basic|Token) /i;
const WHOLE_REFERENCE = /^(?:\$\{(?:env:)?([A-Za-z_]\w*)\}|\{env:([A-Za-z_]\w*)\}|\$([A-Z_][A-Z\d_]*))$/;
const ANY_REFERENCE = /\$[{A-Z_]|\{(env|file):/;

/**
 * The server with `${VARIABLE}` in place of each variable or header that is a secret or a reference. Undefined when its
 * command or address has one, since a credential cannot go there.
 */
export function redacted(server: Server, name: string): Server | undefined {
  const { argv, url } = server;
  const bare = { ...server, env: {}, headers: {} };
  if (suspectPlaces(bare).length > 0 || ANY_REFERENCE.test(canonical([argv, url]))) return undefined;
  const replaced = (pairs: Server['env'], variableFor: (key: string) => string, keepsScheme: boolean) =>
    Object.fromEntries(
      Object.entries(pairs).map(([key, value]) => {
        const scheme = (keepsScheme && SCHEME.exec(value)?.[0]) || '';
        const [, ...named] = WHOLE_REFERENCE.exec(value.slice(scheme.length)) ?? [];
        if (!isSuspect(key, value) && !ANY_REFERENCE.test(value)) return [key, value];
        return [key, `${scheme}\${${named.find(Boolean) ?? variableFor(key)}}`];
      }),
    );
  const ofHeader = (key: string) => `${name}_${key.replace(/^x-/i, '').replace(/^authorization$/i, 'token')}`;
  const asVariable = (text: string) => text.toUpperCase().replace(/\W/g, '_').replace(/^\d/, 'MCP_$&');
  return {
    ...server,
    env: replaced(server.env, asVariable, false),
    headers: replaced(server.headers, (key) => asVariable(ofHeader(key)), true),
  };
}

/** The listed harnesses whose servers do not get a variable that this redacted server refers to. */
export function withholding({ surveys, harnesses }: Machine, { env, headers }: Server): string[] {
  const variables = [...canonical([env, headers]).matchAll(/\$\{(\w+)\}/g)].map(([, name = '']) => name);
  return surveys
    .filter(({ adapter, layout }) => harnesses.includes(adapter.name) && !layout.dialect.forwardsKey)
    .filter(({ adapter }) => variables.some((name) => adapter.passes?.(name, '') === false))
    .map(({ adapter }) => adapter.name);
}
