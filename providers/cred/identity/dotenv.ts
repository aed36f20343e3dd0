// The dotenv package and Node's parseEnv skip a line that they cannot read, and cut a bare value at any `#`.
// Here a skipped line could hand the login to another identity, so it is an error.
import { AcbError } from '../../../src/base/errors.ts';

const BLANK = /[^\S\n]*(?:#[^\n]*)?(?:\n|$)/y;
const NAME = /[^\S\n]*(?:export[^\S\n]+)?([A-Za-z_][\w.-]*)[^\S\n]*=/y;
const OPENING_QUOTE = /[^\S\n]*(?=["'])/y;
const QUOTED = /(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\')+/sy;
const QUOTED_PIECE = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\'/gs;
const REST_OF_LINE = /[^\n]*/y;

/** Reads `NAME=value` lines, with quotes as a shell reads them. Nothing is expanded, and the last of a name wins. */
export function parseDotenv(source: string, path: string): Map<string, string> {
  const text = source.replace(/\r\n?/g, '\n');
  const variables = new Map<string, string>();
  let at = 0;
  const take = (pattern: RegExp) => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };

  while (at < text.length) {
    if (take(BLANK)) continue;
    const start = at;
    const fault = (what: string) =>
      new AcbError('VAULT_IDENTITY', `${path}:${text.slice(0, start).split('\n').length}: ${what}`, {
        hint: 'Write each line as NAME=value or NAME="value", and start a comment with #.',
      });
    const name = take(NAME)?.[1];
    if (!name) throw fault('this line is not NAME=value');
    if (take(OPENING_QUOTE)) {
      const quoted = take(QUOTED)?.[0];
      if (!quoted) throw fault('a quote is not closed');
      if (!take(BLANK)) throw fault('there is text after the closing quote');
      variables.set(name, unquote(quoted));
    } else {
      variables.set(name, (take(REST_OF_LINE)?.[0] ?? '').replace(/\s#.*/s, '').trim());
    }
  }
  return variables;
}

/** Other backslashes stay, so that "C:\new\ca.pem" is a path. */
function unquote(quoted: string): string {
  return quoted.replace(
    QUOTED_PIECE,
    (_, single?: string, double?: string) => single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? "'",
  );
}
