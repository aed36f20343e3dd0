import { loadVault } from '../vault/index.ts';
import { isVaultPath, locate, type Wanted } from '../vault/location.ts';
import type { Backend, Ref } from './backend.ts';

const vault: Backend = {
  scheme: 'vault',
  form: 'vault:<mount>/<path>/<field>',
  fault(target) {
    const isWhole = isVaultPath(target) && target.split('/').length >= 3;
    return isWhole ? undefined : 'needs a mount, a path and a field, with no part that is empty, "." or ".."';
  },
  probe: async (ref, context) => (await loadVault()).probeSecret(wantedOf(ref), context),
  async read(ref, context) {
    const values = await (await loadVault()).readSecret(wantedOf(ref), context);
    return Object.values(values)[0] as string;
  },
};

const azure: Backend = {
  scheme: 'azure',
  form: 'azure:<secret name>',
  // The SDK puts a name into the address unchecked.
  fault: (target) =>
    /^[a-z\d-]{1,127}$/i.test(target) ? undefined : 'needs a name of up to 127 letters, digits and -',
  probe: async ({ target, vaultEnv }, context) => (await loadAzure()).probeSecret(target, vaultEnv, context),
  read: async ({ target, vaultEnv }, context) => (await loadAzure()).readSecret(target, vaultEnv, context),
};

const windows: Backend = {
  scheme: 'windows',
  form: 'windows:<base64 DPAPI blob>',
  fault: (target) => (/^[a-z\d+/]+={0,2}$/i.test(target) ? undefined : 'needs a blob in base64'),
  probe: async ({ target }, { host }) => (await loadWindows()).probeBlob(target, host),
  read: async ({ target }, { host }) => (await loadWindows()).unprotect(target, host),
};

export const BACKENDS: readonly Backend[] = [vault, azure, windows];

const loadAzure = () => import('../azure/secrets.ts');
const loadWindows = () => import('../dpapi/blob.ts');

function wantedOf({ target, vaultEnv }: Ref): Wanted {
  const slash = target.lastIndexOf('/');
  return { location: locate(target.slice(0, slash)), fields: [target.slice(slash + 1)], vaultEnv };
}
