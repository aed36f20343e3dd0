// Secrets that lie in acb's own environment, where an agent could come across them without any exec.
import { partOf } from '../exec/check.ts';
import { type Form, formsOf } from '../exec/mask/forms.ts';
import { Masker } from '../exec/mask/masker.ts';
import { LOGIN_VARIABLES } from '../exec/names.ts';
import type { Environment } from '../host.ts';
import type { Secret } from '../parity/provider.ts';
import type { Setting } from './setting.ts';

export type Mask = (text: string) => string;

export function maskOf(setting: Setting, more: readonly Secret[] = []): Mask {
  const masker = new Masker([...formsOf(more), ...ambientForms(setting)]);
  return (text) => masker.end(Buffer.from(text)).toString();
}

export function ambientForms(setting: Setting): Form[] {
  const variables = [...LOGIN_VARIABLES, ...sourcesOf(setting, [...setting.manifest.capabilities.keys()])];
  return formsOf(variables.map((variable) => ({ variable, value: setting.host.env[variable] ?? '' })));
}

/** Unsets the variables that hold the credentials other than `ids`. */
export function withoutOthers(setting: Setting, ids: readonly string[]): Environment {
  const kept = sourcesOf(setting, ids);
  const all = sourcesOf(setting, [...setting.manifest.capabilities.keys()]);
  return Object.fromEntries(all.filter((name) => !kept.includes(name)).map((name) => [name, undefined]));
}

function sourcesOf({ host, library, manifest }: Setting, ids: readonly string[]): string[] {
  return ids.flatMap((id) => {
    const capability = manifest.capabilities.get(id);
    const terms = capability && partOf(host, library, capability).terms;
    return terms?.fields?.some((field) => !field.isPublic) ? (terms.consumes ?? []) : [];
  });
}
