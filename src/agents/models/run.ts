// A bare model as an agent: its server, its key and its processes. The conversation is in loop.ts.
import { requireApproved } from '../../approval/require.ts';
import { AcbError, reasonOf } from '../../errors.ts';
import { partOf } from '../../exec/check.ts';
import { checkOut } from '../../exec/checkout.ts';
import { Sweep } from '../../exec/tree/sweep.ts';
import { openTree } from '../../exec/tree/tree.ts';
import { capabilityOf } from '../../manifest/load.ts';
import { callersOf } from '../../parity/callers.ts';
import type { Secret } from '../../parity/provider.ts';
import { refusing, startAct } from '../../provenance/record.ts';
import { Scope } from '../../scope.ts';
import type { Endpoint } from '../catalogue.ts';
import { maskOf } from '../secrets.ts';
import type { Progress, Task } from '../task.ts';
import { converse } from './loop.ts';
import { ModelServer } from './server.ts';

export async function runModel(agent: Endpoint, task: Task, progress: Progress): Promise<void> {
  const { host, marker, stop } = task;
  const server = new ModelServer(host, agent);
  const scope = new Scope(stop);
  scope.defer(() => server.close());
  try {
    // First without the key, so that none is fetched for a server that is down.
    let { models } = await server.list(stop);
    const key = agent.cred === undefined ? undefined : await borrowKey(agent, agent.cred, task, scope);
    server.key = key?.value;
    if (key && !models && !task.model) ({ models } = await server.list(stop));
    const model = task.model ?? models?.find((name) => !/embed/i.test(name));
    if (!model) throw new AcbError('RUN_REFUSED', `${agent.name} lists no model`, { hint: 'Name one with --model.' });
    // A command without a credential may leave a browser for the next call. The marker finds it when the run ends.
    if (host.platform !== 'win32') {
      const guard = await openTree(host, { marker });
      scope.defer(() => new Sweep(marker, undefined).end().finally(() => guard.release()));
    }
    await converse({ agent: agent.name, model, server, mask: maskOf(task, key ? [key] : []) }, task, progress);
  } finally {
    for (const error of await scope.close()) task.note(`acb: cleanup failed: ${reasonOf(error)}`);
  }
}

/** A use like any other: checked and recorded. The key is acb's to send, so the role need not list it. */
async function borrowKey(agent: Endpoint, id: string, task: Task, scope: Scope): Promise<Secret> {
  const { host, library, manifest } = task;
  const callers = callersOf(host, library);
  const capability = capabilityOf(manifest, id);
  const part = partOf(host, library, capability);
  const refuse = (why: string) =>
    new AcbError('RUN_REFUSED', `${id} cannot be the key of ${agent.name}: ${why}`, {
      hint: 'A key is a credential with one secret field and no trusted_argv.',
    });
  const act = {
    action: 'checkout',
    capability: id,
    target: new URL(agent.url).origin,
    summary: `key of ${agent.name}`,
    callers,
  };
  await refusing(host, act, () => {
    if (part.terms.trustedArgv) throw refuse('it is bound to one command');
    if (part.terms.fields?.filter((field) => !field.isPublic).length !== 1) throw refuse('it is not one secret');
    requireApproved(host, manifest, 'capability', [id]);
  });
  const record = await startAct(host, act);
  try {
    const [{ variable = '', value = '' } = {}] = (await checkOut(part, { host, manifest, callers, scope })).secrets;
    if (!/^[\x21-\x7e]+$/.test(value.trim())) throw refuse('its value cannot go into a header');
    await record.finish('applied');
    return { variable, value: value.trim() };
  } catch (error) {
    await record.finish('failed', reasonOf(error));
    throw error;
  }
}
