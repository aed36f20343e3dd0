import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Undo } from '../../../../../src/api/index.ts';
import { tableAt } from '../../../../../src/base/values.ts';
import { notVault } from '../faults.ts';
import type { Reply } from '../reply.ts';
import { adminOf, type Job } from './job.ts';
import { rolePath } from './role.ts';

/** Undefined when there is no such role. */
export async function roleIdOf(job: Job): Promise<string | undefined> {
  const reply = await adminOf(job).read(`${rolePath(job)}/role-id`);
  return reply.status === 404 ? undefined : idIn(job, reply, 'role_id');
}

/** Unlike a login, this look-up does not count towards the role's lockout. */
export async function isKnownSecretId(job: Job, secret_id: string): Promise<boolean> {
  const admin = adminOf(job);
  const path = `${rolePath(job)}/secret-id/lookup`;
  const reply = await admin.session.client.write(path, { secret_id });
  return reply.status !== 404 && admin.accepted(reply, 'update', path).status === 200;
}

/** Its metadata names the host and the harness, which Vault's audit log then shows for each use. */
export async function issueSecretId(job: Job, harness: string, undos: Undo[]): Promise<string> {
  const admin = adminOf(job);
  const path = `${rolePath(job)}/secret-id`;
  const tag = randomUUID();
  let accessor: string | undefined;
  const undo = async () => {
    const made = accessor ? [accessor] : await accessorsTagged(job, tag);
    for (const secret_id_accessor of made) await admin.write(`${path}-accessor/destroy`, { secret_id_accessor });
    return made.length > 0 ? 'its SecretID was destroyed' : 'no SecretID had been made';
  };
  const metadata = JSON.stringify({ acb_host: hostname(), acb_harness: harness, acb_tag: tag });
  const reply = admin.accepted(await admin.create(path, { metadata }, undos, undo), 'update', path);
  accessor = idIn(job, reply, 'secret_id_accessor');
  return idIn(job, reply, 'secret_id');
}

/** Finds a SecretID whose reply was lost. */
async function accessorsTagged(job: Job, tag: string): Promise<string[]> {
  const admin = adminOf(job);
  const path = `${rolePath(job)}/secret-id`;
  const listed = await admin.session.client.list(path);
  const all = listed.status === 404 ? [] : tableAt(admin.accepted(listed, 'list', path).body, 'data')?.keys;
  const tagged: string[] = [];
  for (const secret_id_accessor of Array.isArray(all) ? all : []) {
    const { body } = await admin.write(`${path}-accessor/lookup`, { secret_id_accessor });
    if (tableAt(body, 'data', 'metadata')?.acb_tag === tag) tagged.push(secret_id_accessor);
  }
  return tagged;
}

function idIn(job: Job, reply: Reply, key: string): string {
  const id = tableAt(reply.body, 'data')?.[key];
  if (typeof id === 'string' && id) return id;
  throw notVault(adminOf(job).session.client.address, reply.status);
}
