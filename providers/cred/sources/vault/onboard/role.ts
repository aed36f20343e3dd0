import type { OnboardStep } from '../../../../../src/api/index.ts';
import { AcbError } from '../../../../../src/base/errors.ts';
import { type Table, tableAt } from '../../../../../src/base/values.ts';
import { says } from '../reply.ts';
import { adminOf, type Job, MISSING, NO_ADMIN } from './job.ts';

const TOKEN_TTL = 3600;
const TOKEN_MAX_TTL = 4 * 3600;

export function rolePath({ admin, name }: Job): string {
  return `auth/${admin?.mount ?? 'approle'}/role/${name}`;
}

export function roleStep(job: Job): OnboardStep {
  const path = rolePath(job);
  return {
    kind: 'create_role',
    harness: null,
    target: path,
    summary: `an AppRole with the policy ${job.name}; a token lasts 1 h, and at most 4 h`,
    async inspect() {
      if (!job.admin) return NO_ADMIN;
      const reply = await job.admin.read(path);
      if (says(reply, /no handler|unsupported path/)) {
        const hint = `Run \`vault auth enable approle\`, or set VAULT_APPROLE_MOUNT_POINT in ${job.admin.variables.origin}.`;
        throw new AcbError('VAULT_MISSING', `AppRole is not enabled at auth/${job.admin.mount}`, { hint });
      }
      if (reply.status === 404) return MISSING;
      const wider = widerSettings(tableAt(reply.body, 'data') ?? {}, job.name);
      if (wider.length === 0) return { state: 'ok', detail: 'it grants no more than that policy' };
      const detail = `it exists with other settings for ${wider.join(', ')}; correct or delete it, or rename the credential`;
      return { state: 'drift', detail };
    },
    async make(undos) {
      const admin = adminOf(job);
      const role = {
        token_policies: [job.name],
        token_ttl: TOKEN_TTL,
        token_max_ttl: TOKEN_MAX_TTL,
        bind_secret_id: true,
      };
      admin.accepted(await admin.create(path, role, undos, () => admin.delete(path)), 'create', path);
      return undefined;
    },
  };
}

/** A role that its owner has narrowed, by shorter terms or bound addresses, is as good. */
function widerSettings(role: Table, policy: string): string[] {
  const isWithin = (seconds: unknown, limit: number) => typeof seconds === 'number' && seconds > 0 && seconds <= limit;
  const holds = {
    token_policies:
      [role.token_policies]
        .flat()
        .filter((name) => name !== 'default')
        .join() === policy,
    token_ttl: isWithin(role.token_ttl, TOKEN_TTL),
    token_max_ttl: isWithin(role.token_max_ttl, TOKEN_MAX_TTL),
    token_period: !role.token_period,
    bind_secret_id: role.bind_secret_id === true,
  };
  return Object.entries(holds).flatMap(([setting, isRight]) => (isRight ? [] : [setting]));
}
