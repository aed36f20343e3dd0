import type { SecretSource } from '../../../../src/api/index.ts';
import { GPG_VARIABLES } from './presets.ts';
import { fieldsOf, KEYS, presetOf, problemOf, type Settings } from './settings.ts';

/** How a program finds the user's config and the session's keyring. */
const SESSION_VARIABLES = ['DBUS_SESSION_BUS_ADDRESS', 'XDG_RUNTIME_DIR', 'XDG_CONFIG_HOME'];

const loginsOf = (settings: Settings) => presetOf(settings)?.logins ?? [];

export const commandSource: SecretSource<Settings> = {
  name: 'command',
  description: "A program's output, such as a password manager's",
  keys: KEYS,
  validate: ({ settings }) => [problemOf(settings) ?? []].flat(),
  fields: fieldsOf,
  execSpec: (settings) => ({ consumes: [...loginsOf(settings), ...(presetOf(settings)?.ignores ?? [])] }),
  inherits: (settings) => [
    ...SESSION_VARIABLES,
    ...(presetOf(settings)?.needs ?? GPG_VARIABLES),
    ...loginsOf(settings),
  ],
  logins: async (settings, { env }) =>
    loginsOf(settings).flatMap((variable) => (env[variable] ? { variable, value: env[variable], file: null } : [])),
  probe: async (cred, context) => (await import('./probe.ts')).probe(cred, context),
  read: async (cred, context) => (await import('./read.ts')).read(cred, context),
};
