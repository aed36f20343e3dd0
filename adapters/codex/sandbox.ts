import { isAbsolute, relative } from 'node:path';
import type { ConfigFile, Host, Reader } from '../../src/api/index.ts';
import { absolutePath, stateFolder } from '../../src/base/places.ts';
import { isTable, stringsIn } from '../../src/base/values.ts';

/** exec needs to write its record, and the network to reach a secret store. Codex's default sandbox gives it neither. */
export function codexSandbox(host: Host, config: ConfigFile, read: Reader, canAllow = true) {
  const state = stateFolder(host);
  const grants = grantsOf(config, read);
  if (!grants) return undefined;
  const holdsState = (root: string) => {
    const inside = relative(absolutePath(host, root), state);
    return !inside.startsWith('..') && !isAbsolute(inside);
  };
  const lacks = [
    ...(grants.writable.some(holdsState) ? [] : [`write its record in ${state}`]),
    ...(grants.network ? [] : ['use the network']),
  ];
  if (lacks.length === 0) return undefined;
  return {
    detail: `Codex's sandbox will not let acb exec ${lacks.join(' or ')}`,
    fix:
      `${canAllow ? 'Give the credential `trusted_argv` and `allow = true`; or, in' : 'In'} ${config.path}, set sandbox_mode = "workspace-write" ` +
      `and under [sandbox_workspace_write] network_access = true and writable_roots = ${JSON.stringify([state])}`,
  };
}

/** Undefined when there is no sandbox. */
function grantsOf(config: ConfigFile, read: Reader): { network: boolean; writable: string[] } | undefined {
  const profile = read(config, 'default_permissions');
  const mode = typeof profile === 'string' ? profile : read(config, 'sandbox_mode');
  if (`${mode}`.endsWith('danger-full-access')) return undefined;
  if (typeof profile === 'string') {
    const rights = read(config, 'permissions', profile, 'filesystem');
    const writable = isTable(rights) ? Object.keys(rights).filter((path) => rights[path] === 'write') : [];
    return { network: read(config, 'permissions', profile, 'network', 'enabled') === true, writable };
  }
  const setting = (key: string) =>
    mode === 'workspace-write' ? read(config, 'sandbox_workspace_write', key) : undefined;
  return { network: setting('network_access') === true, writable: stringsIn(setting('writable_roots')) };
}
