// The text of a drafted manifest.

import type { Example, LeftOut } from '../api/index.ts';
import { printable } from '../base/escapes.ts';
import { canonical } from '../base/values.ts';
import { editText } from '../edit/edit-text.ts';
import type { Drafted } from './draft.ts';

const WIDTH = 110;
const HEAD = [
  'Drafted by `acb init`; it is yours to edit. Each table is a capability, and `harnesses` says who gets it.',
  '`acb reconcile` shows what would change, `acb reconcile --apply` does it, and `acb doctor` checks the result.',
];

export async function manifestText({ entries, leftOut, examples }: Drafted, all: readonly string[]): Promise<string> {
  const shown = async (tables: readonly Example[]) => {
    const texts = await Promise.all(tables.map((table) => tableText(table, all)));
    return texts.map((text) => `#\n${text.replace(/[^\n]*\n/g, (line) => `#   ${printable(line.trimEnd())}\n`)}`);
  };
  const blocks = [comment(HEAD)];
  for (const { notes, todo, harnesses, ...table } of entries) {
    blocks.push(comment([...notes, ...(todo ? [`To do: ${todo}`] : [])]) + (await tableText(table, harnesses)));
  }
  for (const example of examples) blocks.push([comment([example.note]), ...(await shown([example]))].join(''));
  const advised = leftOut.filter(adviceFor);
  const keyOf = (each: LeftOut) => canonical(each.recipe ?? each);
  for (const key of new Set(advised.map(keyOf))) {
    const alike = advised.filter((each) => keyOf(each) === key);
    const sentences = alike.flatMap((each) => [leftOutLine(each), adviceFor(each) ?? '']);
    blocks.push([comment(sentences), ...(await shown(alike[0]?.recipe ?? []))].join(''));
  }
  blocks.push(comment(leftOut.filter((each) => !advised.includes(each)).map(leftOutLine)));
  return blocks.filter(Boolean).join('\n');
}

export async function tableText({ id, settings }: Example, harnesses: readonly string[]): Promise<string> {
  const value = { harnesses, ...settings };
  return (await editText('', 'toml', [{ op: 'set', path: ['capability', id], value }], [])).text;
}

export function leftOutLine({ harness, name, reason }: LeftOut): string {
  return `Left out: ${harness}'s ${JSON.stringify(name)}. ${reason}`;
}

export function adviceFor({ kind, path, recipe, withholding = [] }: LeftOut): string | undefined {
  if (kind !== 'secret' && kind !== 'reference') return undefined;
  const finish = `remove the entry from ${path}, and run \`acb reconcile --apply\`.`;
  if (recipe) {
    const first = kind === 'secret' ? 'move each secret to' : 'set';
    const caveats = withholding.map((name) => ` ${name} keeps that variable from its servers, so there use Vault.`);
    return `To share it: ${first} the variable that from_env names (or use Vault), uncomment these tables, ${finish}${caveats.join('')}`;
  }
  return kind === 'secret'
    ? `To share it: put the secret in a credential, declare the server with that in \`creds\`, so that it arrives as a variable or header, ${finish} If it is no secret, declare the server by hand.`
    : `To share it: declare it with the values written out, and any secret in a credential that \`creds\` lists, ${finish}`;
}

function comment(sentences: readonly string[]): string {
  const line = new RegExp(String.raw`\S.{0,${WIDTH}}(?= |$)|\S+`, 'gu');
  return sentences.flatMap((text) => (printable(text).match(line) ?? []).map((each) => `# ${each}\n`)).join('');
}
