// smol-toml keeps no positions, and a parser that does would be loaded by every exec. This runs only to word an error.
import { parse } from 'smol-toml';
import { isTable } from '../values.ts';

const TOKEN = /"""(?:\\[\s\S]|[^\\])*?"{3,5}|'''[\s\S]*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\n]*|[[\]{}=\n]/g;

/** The line of valid TOML that defines a key, or else the line that comes nearest to its path. */
export function lineOf(text: string, path: readonly string[]): number {
  let best = { shared: 0, offset: 0 };
  for (const { keys, offset } of statements(text)) {
    const differs = path.findIndex((key, index) => keys[index] !== key);
    const shared = differs < 0 ? path.length : differs;
    if (shared > best.shared) best = { shared, offset };
    if (differs < 0) break;
  }
  return text.slice(0, best.offset).split('\n').length;
}

/** Each header and each assignment, with its full path. */
function* statements(text: string): Generator<{ keys: string[]; offset: number }> {
  let table: string[] = [];
  let [start, depth, inValue] = [0, 0, false];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === '[' || token === '{') depth++;
    else if (token === ']' || token === '}') depth--;
    if (depth > 0) continue;
    if (token === '\n') [start, inValue] = [index + 1, false];
    else if (token === ']' && !inValue) {
      table = keysOf(text.slice(start, index + 1));
      yield { keys: table, offset: start };
    } else if (token === '=') {
      inValue = true;
      yield { keys: [...table, ...keysOf(`${text.slice(start, index)}=0`)], offset: start };
    }
  }
}

function keysOf(statement: string): string[] {
  const keys: string[] = [];
  let inner: unknown = parse(statement);
  while (isTable(inner)) {
    const [entry] = Object.entries(inner);
    if (entry) keys.push(entry[0]);
    inner = entry?.[1];
  }
  return keys;
}
