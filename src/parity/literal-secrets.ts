// Spots a token written into a server's entry, by its name or its shape. It reports places, never text.
import type { Server } from './adapter.ts';

const SECRET_NAME =
  /(token|secret|passw(or)?d|passphrase|api[-_]?key|credentials?|authorization|cookie)$|(^|[-_])(key|pat|pass|pwd|auth|sig)$/i;
const SECRET_SHAPE =
  /\b(gh[pousr]_\w{20}|github_pat_\w{20}|glpat-[\w-]{16}|[sr]k[-_][\w-]{20}|xox[a-z]-[\w-]{10}|hv[sb]\.[\w-]{20}|AKIA[0-9A-Z]{16}|AIza[\w-]{30}|eyJ[\w-]{10,}\.eyJ)|:\/\/[^\s/:@]*:(?![${])[^\s/@]+@/;
const REFERENCE = /\$\{[^}]*\}|\{(env|file):[^}]*\}|\$[A-Z_]\w*$|%\w+%/;
const PATH = /^([~.]{0,2}[\\/]|[A-Z]:\\)/;

export function literalSecretPlaces({ argv, env, headers, url }: Server): string[] {
  const named = (kind: string, pairs: Readonly<Record<string, string>>) =>
    Object.entries(pairs)
      .filter(([name, value]) => isLiteralSecret(name, value))
      .map(([name]) => `${kind} ${name}`);
  return [
    ...named('variable', env),
    ...named('header', headers),
    ...(url !== undefined && holdsSecret(url) ? ['its URL'] : []),
    ...argv.flatMap((word, index) => (isSecretWord(word, argv[index - 1]) ? [`word ${index + 1} of its command`] : [])),
  ];
}

export function isLiteralSecret(name: string, value: string): boolean {
  return holdsSecret(value) || (SECRET_NAME.test(name) && isLiteral(value));
}

function isSecretWord(word: string, previous = ''): boolean {
  return isLiteralSecret(/^--[\w-]+$/.test(previous) && !word.startsWith('--') ? previous : '', word);
}

/** A well-known shape, or `name=value` or `Name: value` anywhere in the text. */
function holdsSecret(text: string): boolean {
  const pairs = [...text.matchAll(/(?<![\w-])([\w-]{1,64})(?:=|: ?(?!\/\/))(?=([^&?]{0,512}))/g)];
  return (
    SECRET_SHAPE.test(text) || pairs.some(([, name = '', value = '']) => SECRET_NAME.test(name) && isLiteral(value))
  );
}

function isLiteral(value: string): boolean {
  return value.length >= 6 && !REFERENCE.test(value) && !PATH.test(value);
}
