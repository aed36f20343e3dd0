import { auditCheck, type Check } from '../parity/check.ts';
import type { Desired } from '../parity/desired.ts';
import { approvalFault } from './require.ts';

/** doctor's checks for roles and agents. A capability or a sink has a check of its own, which says the same. */
export function unapprovedChecks({ host, manifest }: Desired): Check[] {
  const names = { role: manifest.roles.keys(), agent: manifest.agents.keys() };
  return (['role', 'agent'] as const).flatMap((kind) =>
    [...names[kind]].flatMap((name) => {
      const fault = approvalFault(host, manifest, kind, [name]);
      if (!fault) return [];
      return auditCheck('approval', null, [kind, name], {
        status: 'fail',
        detail: fault.message,
        fix: fault.extras.hint,
      });
    }),
  );
}
