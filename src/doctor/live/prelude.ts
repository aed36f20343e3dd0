import type { Health } from '../../api/index.ts';
import { captureExec } from '../../exec/capture.ts';
import type { Cell, Run } from './trial.ts';

/** Where no server does it: an exec whose command does nothing runs the prelude, and throws if that fails. */
export async function tryPrelude({ desired, stop }: Run, { wanted, adapter }: Cell): Promise<Health> {
  const { host, registry, manifest } = desired;
  const request = { host, registry, manifest, ids: [wanted.capability.id], harness: adapter.name };
  await captureExec({ ...request, command: [host.node, '--version'] }, { signal: stop });
  return { state: 'ok', detail: 'its login succeeded' };
}
