// Finds where JSON values end without building them. jsonc-parser's tree has a node for every value, which is too
// slow and too large for a state file of 50 MB.
import { faultAt, MAX_DEPTH, TOO_DEEP } from './faults.ts';

const TRIVIA = /\s+|\/\/[^\r\n]*|\/\*[\s\S]*?(?:\*\/|$)/y;
const WORD = /[^\s,\]}/]*/y;

/** The first offset from `at` that is neither space nor comment. */
export function skipTrivia(text: string, at: number): number {
  let end = at;
  for (TRIVIA.lastIndex = at; TRIVIA.test(text); ) end = TRIVIA.lastIndex;
  return end;
}

/** The offset after the value that starts at `start`. Ends on any text, valid or not, and enforces the depth limit. */
export function skipValue(text: string, start: number): number {
  if (text[start] === '"') return skipString(text, start);
  if (text[start] !== '{' && text[start] !== '[') {
    WORD.lastIndex = start;
    return WORD.test(text) ? WORD.lastIndex : start;
  }
  for (let at = start, depth = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') at = skipString(text, at) - 1;
    else if (char === '/') at = Math.max(at, skipTrivia(text, at) - 1);
    else if ((char === '{' || char === '[') && ++depth > MAX_DEPTH) throw faultAt(text, at, TOO_DEEP);
    else if ((char === '}' || char === ']') && --depth === 0) return at + 1;
  }
  return text.length;
}

function skipString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let slashes = 0;
    while (text[at - 1 - slashes] === '\\') slashes++;
    if (slashes % 2 === 0) return at + 1;
  }
  return text.length;
}
