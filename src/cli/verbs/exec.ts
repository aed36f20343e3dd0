import { AcbError } from '../../errors.ts';
import type { Call } from '../call.ts';

export function run(_call: Call<{ harness?: string; reason?: string }>): number {
  throw new AcbError('EXEC_ERROR', 'this build has no exec');
}
