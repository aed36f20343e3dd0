import type { OnboardStep } from '../../../../../src/api/index.ts';
import { tableAt } from '../../../../../src/base/values.ts';
import { kv2Path, nameOf } from '../location.ts';
import { adminOf, type Job, MISSING, NO_ADMIN } from './job.ts';

const VIEWS = ['data', 'metadata', 'subkeys'] as const;

export function policyStep(job: Job): OnboardStep {
  const { name, wanted } = job;
  const path = `sys/policies/acl/${name}`;
  const policy = VIEWS.map((view) => `path "${kv2Path(wanted.location, view)}" {\n  capabilities = ["read"]\n}\n`).join(
    '',
  );
  const summary = `read on ${nameOf(wanted.location)}, and nothing else`;
  return {
    kind: 'create_policy',
    harness: null,
    target: path,
    summary,
    async inspect() {
      if (!job.admin) return NO_ADMIN;
      const reply = await job.admin.read(path);
      if (reply.status === 404) return MISSING;
      const held = String(tableAt(reply.body, 'data')?.policy);
      if (rulesOf(held) === rulesOf(policy)) return { state: 'ok', detail: 'it has just these rules' };
      const detail = `it exists with other rules; see \`vault policy read ${name}\`, then delete it or rename the credential`;
      return { state: 'drift', detail };
    },
    async make(undos) {
      const admin = adminOf(job);
      admin.accepted(await admin.create(path, { policy }, undos, () => admin.delete(path)), 'create', path);
      return undefined;
    },
  };
}

/** Comment lines, spacing and order make no difference. Any other text does, which errs on the safe side. */
function rulesOf(policy: string): string {
  const bare = policy.replace(/^\s*#.*$/gm, '').replace(/("[^"\n]*")|\s+/g, '$1');
  return bare.split('}').sort().join('}');
}
