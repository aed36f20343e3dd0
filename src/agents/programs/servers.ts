import { AcbError } from '../../errors.ts';
import { desire, wantedIn } from '../../parity/desired.ts';
import { adapterOf } from '../../parity/library.ts';
import { plan } from '../../parity/plan.ts';
import type { Program } from '../catalogue.ts';
import type { Setting } from '../setting.ts';

/** Refuses a role that the harness would shed when it starts the server of a capability outside that role. */
export async function checkServers({ name, runner }: Program, { host, library, manifest, role }: Setting) {
  if (!role || !runner.bareServers) return;
  const desired = desire(host, library, manifest);
  const outside = wantedIn(desired, name)
    .filter(
      ({ capability, wiring }) =>
        wiring.server && !wiring.remote && !role.settings.capabilities.includes(capability.id),
    )
    .map(({ capability }) => capability.id);
  if (outside.length === 0) return;
  const adapter = adapterOf(library, name);
  const canForward = adapter.layout?.(host).dialect.forwardsKey !== undefined;
  const { harnesses } = await plan(desired, [adapter]);
  const loose = harnesses
    .flatMap(({ findings }) => findings)
    .filter(({ part, state }) => part === 'server' && state !== 'absent' && !(canForward && state === 'ok'))
    .find(({ capability }) => outside.includes(capability))?.capability;
  if (!loose) return;
  throw new AcbError(
    'RUN_REFUSED',
    `${name} could start the server of ${loose}, which is outside the role ${role.name}`,
    {
      hint: canForward
        ? `Bring its wiring up to date: ${desired.command('reconcile', '--apply')}`
        : `Add ${loose} to the role, or use another agent.`,
    },
  );
}
