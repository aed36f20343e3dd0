import type { Origin } from '../api/index.ts';
import { AcbError } from '../base/errors.ts';

/** For what acb does unasked, which a stranger's file must not steer. `effect` completes "so ...". */
export function requireTrusted({ path, trusted }: Pick<Origin, 'path' | 'trusted'>, effect: string): void {
  if (trusted) return;
  throw new AcbError('MANIFEST_ERROR', `${path} is only in the working directory, so ${effect}`, {
    hint: 'If you trust it, name it with -m or $ACB_MANIFEST.',
  });
}
