import { worstFault } from '../../../../src/api/health.ts';
import type { Health } from '../../../../src/api/provider.ts';
import type { SecretSource } from '../../../../src/api/source.ts';
import { AcbError } from '../../../../src/base/errors.ts';
import type { Backend, Ref } from './backend.ts';
import { DEFAULT_TIMEOUT_SECONDS, KEYS, type Settings, splitRef } from './settings.ts';
import { suiteProblems } from './validate.ts';

export const suiteSource: SecretSource<Settings> = {
  name: 'suite',
  description: 'Refs to Vault, Azure Key Vault or Windows DPAPI, for one trusted command in a minimal environment',
  keys: KEYS,
  validate: suiteProblems,
  fields: ({ refs }) => Object.keys(refs),
  terms: () => ({ isolated: true, timeoutSeconds: DEFAULT_TIMEOUT_SECONDS }),
  async logins(settings, host, callers) {
    const schemes = Object.values(settings.refs).map((ref) => ref.slice(0, ref.indexOf(':')));
    return (await import('../../identity/logins.ts')).storedLogins(schemes, settings, host, callers);
  },
  // Such a ref is the value itself, encrypted.
  secretSettings: ({ refs }) => Object.values(refs).filter((ref) => splitRef(ref)?.backend.scheme === 'windows'),
  probe: async ({ settings }, context) =>
    worstOf(Object.values(await forEachRef(settings, (backend, ref) => backend.probe(ref, context)))),
  read: ({ settings }, context) => forEachRef(settings, (backend, ref) => backend.read(ref, context)),
};

/** Results by field. It waits for all even after one fails, so that each has registered what must be undone. */
async function forEachRef<T>(settings: Settings, work: (backend: Backend, ref: Ref) => Promise<T>) {
  const pending = Object.entries(settings.refs).map(async ([field, text]) => {
    const split = splitRef(text);
    if (!split) throw new AcbError('INTERNAL_ERROR', 'a ref was not validated');
    return [field, await work(split.backend, { target: split.target, vaultEnv: settings.vault_env })] as const;
  });
  const results = await Promise.allSettled(pending);
  const failures = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  if (failures.length > 0) throw failures.find((error) => error instanceof AcbError) ?? failures[0];
  return Object.fromEntries(await Promise.all(pending));
}

function worstOf(healths: readonly Health[]): Health {
  return worstFault(healths) ?? { state: 'ok', detail: [...new Set(healths.map(({ detail }) => detail))].join('. ') };
}
