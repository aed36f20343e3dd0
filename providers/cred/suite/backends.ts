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

export const BACKENDS: readonly Backend[] = [vault];

function wantedOf({ target, vaultEnv }: Ref): Wanted {
  const slash = target.lastIndexOf('/');
  return { location: locate(target.slice(0, slash)), fields: [target.slice(slash + 1)], vaultEnv };
}
