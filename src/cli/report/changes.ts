import type { Manifest } from '../../api/manifest.ts';
import type { Registry } from '../../api/registry.ts';
import type { Change } from '../../policy/approval/changes.ts';
import { FOLDER } from '../../policy/approval/definitions.ts';
import type { Call } from '../call.ts';
import { withTilde } from './layout.ts';

export function changeLines({ host, out }: Call, { kind, name, change, file, keys }: Change): string[] {
  // The heading names the file, so its folder is news only when it has changed.
  const news = keys.filter(({ key }) => key !== FOLDER || change !== 'added');
  const lines = news.flatMap(({ key, before, after }) => [
    ...(before === null ? [] : [out.paint('red', `  - ${key} = ${before}`)]),
    ...(after === null ? [] : [out.paint('green', `  + ${key} = ${after}`)]),
  ]);
  return ['', out.paint('bold', `${change} ${kind} ${name}${file ? withTilde(host, `, from ${file}`) : ''}`), ...lines];
}

export function contentNote({ providers }: Registry, { capabilities }: Manifest): string[] {
  const hasContent = [...capabilities.values()].some(({ provider }) => providers.get(provider)?.content);
  return hasContent
    ? ['Approval covers the path of a skill or of instructions, not what its files hold now or later.']
    : [];
}
