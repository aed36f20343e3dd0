// Version 1 of the plugin library has one flat provider, and says `terms` for `execSpec`. This is all the translation.

import type { Capability, Origin, Problem } from '../api/manifest.ts';
import type { DoctorHooks, Provider, ProviderCore, ReconcileHooks, SecretHooks } from '../api/provider.ts';
import type { SecretSource } from '../api/source.ts';

export interface ProviderV1<Settings = unknown>
  extends ProviderCore<Settings>,
    ReconcileHooks<Settings>,
    DoctorHooks<Settings>,
    Omit<SecretHooks<Settings>, 'store'> {
  terms: Provider<Settings>['execSpec'];
  drafting?: Provider<Settings>['init'];
  /** Faults that span keys. It runs only on a table whose keys each passed their schema. */
  validate?(capability: Capability<Settings>, origin: Origin): Problem[];
}

export interface SourceV1<Settings = unknown>
  extends Omit<SecretSource<Settings>, 'execSpec' | 'ref' | keyof typeof NO_STORE> {
  terms?(settings: Settings): ReturnType<NonNullable<SecretSource['execSpec']>>;
}

/** Version 1 knows no writing, so a plugin's own member of such a name means something else. */
const NO_STORE = { write: undefined, checkStore: undefined, storeFile: undefined };

export function providerFromV1(given: ProviderV1): Provider {
  const { terms: execSpec, drafting } = given;
  // Version 1 could count on `harnesses` in every table.
  const init =
    drafting && (async () => Object.assign(Object.create(await drafting.call(given)), { listsHarnesses: true }));
  const validate = (capability: Capability) => given.validate?.(capability, capability.origin) ?? [];
  return Object.assign(Object.create(given), {
    execSpec,
    init,
    validate,
    reconcile: given,
    doctor: given,
    secrets: Object.create(given, { store: { value: undefined } }),
  });
}

export function sourceFromV1(given: SourceV1): SecretSource {
  return Object.assign(Object.create(given), { ...NO_STORE, execSpec: given.terms });
}
