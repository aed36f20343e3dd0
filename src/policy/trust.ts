import type { Origin } from '../api/index.ts';
import { AcbError } from '../base/errors.ts';
import { unapproved } from './project.ts';

/** For what acb does unasked, which a stranger's file must not steer. `effect` completes "so ...". */
export function requireTrusted({ path, trusted, project }: Omit<Origin, 'inConfig'>, effect: string): void {
  if (trusted) return;
  if (project) throw unapproved(project, `, so ${effect}`);
  throw new AcbError('MANIFEST_ERROR', `${path} is only in the working directory, so ${effect}`, {
    hint: 'If you trust it, name it with -m or $ACB_MANIFEST.',
  });
}
