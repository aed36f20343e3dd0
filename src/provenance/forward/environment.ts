import { credentialsIn } from '../../exec/credentials.ts';
import type { Environment, Host } from '../../host.ts';
import type { Manifest } from '../../manifest/types.ts';
import type { Library } from '../../parity/library.ts';

/** The variables that hold the manifest's credentials, but for those of the credentials in `kept`. */
export function sourceVariables(host: Host, library: Library, manifest: Manifest, kept: readonly unknown[] = []) {
  const credentials = credentialsIn(host, library, manifest);
  const needed = credentials.flatMap(({ capability, terms }) => (kept.includes(capability.id) && terms.consumes) || []);
  return credentials.flatMap(({ terms }) => terms.consumes ?? []).filter((name) => !needed.includes(name));
}

export function without(host: Host, names: readonly string[]): Environment {
  const canonical = (name: string) => (host.platform === 'win32' ? name.toUpperCase() : name);
  const dropped = new Set(names.map(canonical));
  return Object.fromEntries(Object.entries(host.env).filter(([name]) => !dropped.has(canonical(name))));
}
