import { type SettingsOf, tableOf, text } from '../../../../src/manifest/keys.ts';
import type { CredSettings } from '../../settings.ts';
import { vaultEnvKey } from '../vault/index.ts';
import type { Backend } from './backend.ts';
import { BACKENDS } from './backends.ts';

export const DEFAULT_TIMEOUT_SECONDS = 300;
export const LONGEST_TIMEOUT_SECONDS = 900;

export const KEYS = {
  refs: tableOf(text('must be a ref in quotes, on one line'), '{ password = "vault:kv/agents/db/password" }'),
  vault_env: vaultEnvKey,
};

export type Settings = SettingsOf<typeof KEYS> & CredSettings;

/** A ref's backend and target; undefined when it has no scheme that is known. */
export function splitRef(ref: string): { backend: Backend; target: string } | undefined {
  const backend = BACKENDS.find(({ scheme }) => ref.startsWith(`${scheme}:`));
  return backend && { backend, target: ref.slice(backend.scheme.length + 1) };
}
