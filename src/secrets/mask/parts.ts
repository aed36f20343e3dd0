import { unescape as decode } from 'node:querystring';

const URL_PASSWORD = /^[\w+.:-]+:\/\/[^\s/:@]*:([^\s/]+)@/;
const SECRET_KEY = /(key|secret|token|pass|password|passphrase|auth)$/i;

/** The secrets inside a value, which tools print on their own: `curl -v` a URL's password, `jq` a key file's key. */
export function partsOf(value: string): string[] {
  const password = URL_PASSWORD.exec(value)?.[1];
  if (password) return [password, decode(password)];
  const parts: string[] = [];
  if (!/^\s*[{[]/.test(value)) return parts;
  try {
    JSON.parse(value, (key, item: unknown) => {
      if (typeof item === 'string') parts.push(...(SECRET_KEY.test(key) ? [item] : []), ...partsOf(item));
      return item;
    });
  } catch {
    // It only begins as JSON does.
  }
  return parts;
}
