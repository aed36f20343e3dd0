import { openRegistry } from '../../src/cli/builtins.ts';
import { parseManifest } from '../../src/manifest/parse.ts';

export const library = await openRegistry({ env: {}, home: '/nonexistent', platform: process.platform });

export const parse = (text, origin) =>
  parseManifest(text, library, { path: 'm.toml', trusted: true, inConfig: true, ...origin });

/** A valid credential of four lines, then `more`. */
export const envCred = (name = 'x', more = '') =>
  `[capability."cred:${name}"]\nharnesses = ["claude"]\nsource = "env"\nfrom_env = "TOKEN"\n${more}`;

/** What the user is told when `action` throws: code, message and hint. */
export function refusal(action) {
  try {
    action();
  } catch (error) {
    return `${error.code} ${error.message} | ${error.extras?.hint}`;
  }
  return 'accepted';
}

export const hostIn = (home, env = {}) => ({
  env: { ...home.env, ...env },
  home: home.dir,
  cwd: home.cwd,
  platform: 'linux',
  now: () => new Date(),
});
