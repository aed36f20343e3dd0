import type { Capability, Provider, Usage } from '../../src/api/index.ts';
import { type Host, variableKey } from '../../src/base/host.ts';
import { ownScript } from '../../src/base/places.ts';
import { findProgram } from '../../src/base/programs.ts';
import { sameValue } from '../../src/base/values.ts';
import { NETWORK_VARIABLES } from '../common/network.ts';
import { notTried } from '../common/untrusted.ts';
import { ADDRESS_VARIABLE, variablesIn } from './address.ts';
import { probeLocal } from './probe-local.ts';
import { asServer, isBridged, keys, type Settings, validate } from './settings.ts';

export const mcpProvider: Provider<Settings> = {
  name: 'mcp',
  description: 'An MCP server, local or remote, whose credentials are in no config',
  get keys() {
    return keys();
  },
  validate,
  init: async () => (await import('./draft.ts')).drafting,
  requires: ({ settings }) => settings.creds ?? [],

  reconcile: {
    matches: ({ settings }, { name: _, ...server }) => !settings.creds && sameValue(server, asServer(settings)),
  },

  wiring(capability) {
    const { url, headers = {} } = capability.settings;
    return {
      usage: usage(capability),
      server: true,
      remote: url !== undefined && !isBridged(capability.settings) ? { url, headers } : undefined,
      inherits: url === undefined ? [] : NETWORK_VARIABLES,
    };
  },

  async probe({ settings, origin }, context) {
    const { url, headers = {}, command = [] } = settings;
    if (url === undefined) return probeLocal(command, context.host);
    if (!origin.trusted) return notTried('the server', origin);
    return (await import('./probe-remote.ts')).probeRemote({ url, headers }, isBridged(settings), context);
  },

  execSpec: ({ settings }, command, host) => ({
    command: command.length === 0 ? ownCommand(settings, host) : undefined,
    sets: Object.keys(settings.env ?? {}),
    needs: variablesIn(...Object.values(settings.headers ?? {})),
  }),

  checkout: async ({ settings: { url, headers = {}, env = {} } }) => ({
    env: url === undefined ? env : { [ADDRESS_VARIABLE]: JSON.stringify({ url, headers }) },
  }),
};

function ownCommand({ command, env }: Settings, host: Host): readonly string[] {
  if (!command) return [host.node, ownScript(host, 'mcp-bridge')];
  const [word = '', ...rest] = command;
  const PATH = Object.entries(env ?? {}).find(([name]) => variableKey(host, name) === 'PATH')?.[1];
  const onOwnPath = PATH && findProgram({ ...host, env: { PATH, PATHEXT: host.env.PATHEXT } }, word);
  return [onOwnPath || word, ...rest];
}

function usage({ name, shim }: Capability<Settings>): Usage {
  return {
    summary: `Use the tools of the ${name} MCP server.`,
    examples: [{ purpose: 'For a client of your own, this runs the server on stdio', command: [] }],
    variables: [],
    notes: [
      `Your harness starts this server by itself, usually as \`${shim}\`, so call its tools directly. It needs no key ` +
        'from you. If its tools are missing, the harness may need a restart.',
    ],
  };
}
