import type { Drafting, Example, Server, Settings } from '../../src/api/index.ts';
import { findProgram } from '../../src/base/programs.ts';
import { installerFor } from '../common/package-runners.ts';
import { probeLocal } from './probe-local.ts';

const REFERENCE = /\$\{(\w+)\}/;

export const drafting: Drafting = {
  copy(server, host) {
    const draft = { settings: settingsOf(server), notes: [] };
    const [program] = server.argv;
    if (program === undefined) return draft;
    const installer = installerFor(server.argv);
    if (installer) {
      const todo =
        `It is fetched at every launch, which doctor reports as broken. Install its package with \`${installer}\`, put ` +
        'the installed program in `command`, remove your own entry, and run `acb reconcile --apply`.';
      return { ...draft, todo };
    }
    const health = probeLocal(server.argv, host);
    if (health.state !== 'ok') return { refusal: `It would not run everywhere: ${health.detail}.` };
    const asStarted = { ...host, env: { ...host.env, ...server.env } };
    return findProgram(asStarted, program) ? draft : { refusal: 'Its program is not on PATH, or cannot be run.' };
  },

  withCredentials(name, server) {
    const sourcesIn = (pairs: Server['env']) =>
      Object.entries(pairs).flatMap(([key, value]) => {
        const [, source] = REFERENCE.exec(value) ?? [];
        return source ? [{ key, source }] : [];
      });
    const lent = new Map([
      ...sourcesIn(server.env).map(({ key, source }) => [key, source] as const),
      ...sourcesIn(server.headers).map(({ source }) => [source, source] as const),
    ]);
    const creds = [...lent].map(
      ([variable, source], index): Example => ({
        id: `cred:${name}${index > 0 ? `-${index + 1}` : ''}`,
        settings: { source: 'env', from_env: source, field: 'token', inject: { token: variable } },
      }),
    );
    const env = Object.fromEntries(Object.entries(server.env).filter(([key]) => !lent.has(key)));
    const settings = { ...settingsOf({ ...server, env }), creds: creds.map(({ id }) => id) };
    return [...creds, { id: `mcp:${name}`, settings }];
  },
};

function settingsOf({ argv, env, url, headers }: Server): Settings {
  return {
    ...(argv.length > 0 && { command: argv }),
    ...(url !== undefined && { url }),
    ...(Object.keys(env).length > 0 && { env }),
    ...(Object.keys(headers).length > 0 && { headers }),
  };
}
