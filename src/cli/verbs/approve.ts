import { approvalsFor, type Change, changesBetween } from '../../approval/changes.ts';
import { requireHuman } from '../../approval/human.ts';
import { saveApprovals } from '../../approval/save.ts';
import { visible, WITHHELD } from '../../approval/shown.ts';
import { DamagedStore, readStore, type Store, storePath } from '../../approval/store.ts';
import { reasonOf } from '../../errors.ts';
import { realPath } from '../../files.ts';
import { loadManifest } from '../../manifest/load.ts';
import { callersOf } from '../../parity/callers.ts';
import { desire } from '../../parity/desired.ts';
import { type Act, refusing, startActs } from '../../provenance/record.ts';
import type { Call } from '../call.ts';
import type { Output } from '../output.ts';
import { count, withTilde } from '../report/layout.ts';

export async function run(call: Call<{ apply?: boolean }>): Promise<number> {
  const { host, library, options, out } = call;
  const { apply = false } = options;
  const manifest = loadManifest(host, library, options.manifest);
  if (!manifest.trusted) out.note(`note: using ${manifest.path}, found in the working directory`);
  const callers = callersOf(host, library);
  const whole: Act = { action: 'approve', capability: '', target: manifest.path, summary: 'approve it all', callers };
  if (apply) await refusing(host, whole, () => requireHuman(host, library, 'approve --apply'));

  const store = usableStore(call);
  const place = realPath(manifest.path);
  const approvals = approvalsFor(library, manifest, store?.[place] ?? {});
  for (const { id, unusable } of manifest.capabilities.values()) {
    if (unusable) out.note(`note: ${id} is left as it was: ${unusable.message}`);
  }
  const changes = changesBetween(store?.[place] ?? {}, approvals);
  const pending = changes.length > 0 || !store;
  if (apply && pending) {
    const actOf = ({ kind, name, change, keys }: Change): Act => ({
      ...whole,
      capability: kind === 'capability' ? name : '',
      summary: `${kind} ${name} ${change}: ${keys.map(({ key }) => key).join(', ')}`,
    });
    const acts = await startActs(host, changes.length > 0 ? changes.map(actOf) : [whole]);
    await saveApprovals(host, place, approvals).catch(async (error) => {
      await Promise.all(acts.map((act) => act.finish('failed', reasonOf(error))));
      throw error;
    });
    await Promise.all(acts.map((act) => act.finish('applied')));
  }

  const mode = apply ? 'apply' : 'dry_run';
  const document = { ok: true, mode, manifest: manifest.path, store: storePath(host), first: !store, changes };
  out.result({ ...document, pending: pending && !apply }, () => {
    const body = changes.flatMap((change) => changeLines(out, change));
    const next = desire(host, library, manifest).command('approve', '--apply');
    const total = count(changes.length, 'change');
    const verdict = apply ? `${total} approved.` : `${total} to approve. Nothing was written; to go ahead: ${next}`;
    return [
      withTilde(host, `Manifest: ${manifest.path}`),
      ...body,
      '',
      ...(body.some((line) => line.includes(WITHHELD))
        ? [`${WITHHELD} may be a secret: read it in the manifest.`]
        : []),
      ...(store ? [] : ['From the first approval on, acb refuses every definition that is not approved.']),
      pending ? withTilde(host, verdict) : 'Nothing has changed since the last approval.',
    ];
  });
  return 0;
}

function usableStore({ host, out }: Call): Store | undefined {
  try {
    return readStore(host);
  } catch (error) {
    if (!(error instanceof DamagedStore)) throw error;
    out.note(`note: ${error.message}; --apply replaces it`);
    return undefined;
  }
}

function changeLines(out: Output, { kind, name, change, keys }: Change): string[] {
  const lines = keys.flatMap(({ key, before, after }) => [
    ...(before === null ? [] : [out.paint('red', `  - ${visible(key)} = ${before}`)]),
    ...(after === null ? [] : [out.paint('green', `  + ${visible(key)} = ${after}`)]),
  ]);
  return ['', out.paint('bold', `${change} ${kind} ${visible(name)}`), ...lines];
}
