import type { Adapter } from '../parity/adapter.ts';
import type { Check } from '../parity/check.ts';
import type { Desired } from '../parity/desired.ts';
import { diagnose } from '../parity/diagnose.ts';
import { interruptible } from './interrupt.ts';
import type { Output } from './output.ts';

export function examine(
  out: Output,
  desired: Desired,
  adapters: readonly Adapter[],
  installed = adapters,
): Promise<Check[]> {
  out.progress('checking…');
  return interruptible((stop) => diagnose(desired, { adapters, installed, stop }));
}
