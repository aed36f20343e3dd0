// The last line of a file that acb owns whole. It says whose the file is and shows an edit, even with the ledger lost.

import type { Server } from '../api/index.ts';
import { hashOf, valueHash } from '../base/hash.ts';
import { inert } from '../base/inert.ts';

export interface Seal {
  readonly capability: string;
  readonly manifest: string;
  readonly node: string;
}

const SEAL = /^(?:<!--|#) acb:v1 capability=(\S+) manifest=(\S+) node=(\S+) sum=(\w+)(?: -->)?\r?$/gm;

export function sealed(body: string, seal: Seal, comment: 'markdown' | 'hash'): string {
  const [capability, manifest, node] = [seal.capability, seal.manifest, seal.node].map(encodeURI);
  const words = `acb:v1 capability=${capability} manifest=${manifest} node=${node} sum=${hashOf(body).slice(0, 16)}`;
  return `${body}${comment === 'hash' ? `# ${words}` : `<!-- ${inert(words, encodeURIComponent)} -->`}\n`;
}

export function readSeal(text: string): (Seal & { readonly intact: boolean }) | undefined {
  // The last, since a command in the body may hold a line like it.
  const match = [...text.matchAll(SEAL)].at(-1);
  if (!match) return undefined;
  try {
    const [capability = '', manifest = '', node = '', sum] = match.slice(1).map(decodeURIComponent);
    // Git may have changed the line ends of a dotfiles checkout, which is no edit.
    const body = text.slice(0, match.index).replaceAll('\r\n', '\n');
    const intact = sum === hashOf(body).slice(0, 16) && text.slice(match.index + match[0].length).trim() === '';
    return { capability, manifest, node, intact };
  } catch {
    return undefined;
  }
}

/** A remote server's entry has no place for acb's mark. In a project, whose clones have no ledger, its skill bears one. */
export function remoteMark({ url, headers }: Pick<Server, 'url' | 'headers'>): string {
  return `<!-- acb:server ${valueHash([url, headers]).slice(0, 16)} -->`;
}
