import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { MANIFEST, makeHome } from './home.js';

export const IDENTITY = '.config/acb/vault.env';
export const CANARY = 'canary-7Qx9-value';

/** A manifest of credentials by name. Unless it says otherwise, each takes `password` and is for Claude Code. */
export function credManifest(creds) {
  const table = ([name, settings]) => [
    `[capability."cred:${name}"]`,
    ...Object.entries({ harnesses: ['claude'], ...(!settings.fields && { field: 'password' }), ...settings })
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => `${key} = ${JSON.stringify(value)}`),
  ];
  return `${Object.entries(creds).flatMap(table).join('\n')}\n`;
}

/** A home with these credentials and, if given, this identity file. */
export function credHome(creds, identity, files = {}) {
  return makeHome({ [MANIFEST]: credManifest(creds), ...(identity && { [IDENTITY]: identity }), ...files });
}

/** Runs `acb exec`. The result's `got` is the child's environment, or undefined when no child ran. */
export async function lend(home, args = ['cred:app'], options = {}) {
  const file = join(home.base, 'environment');
  rmSync(file, { force: true });
  const result = await home.acb(['exec', ...args, '--', 'sh', '-c', 'env -0 > "$0"', file], options);
  const pairs = existsSync(file) ? readFileSync(file, 'utf8').split('\0') : undefined;
  return Object.assign(result, { got: pairs && Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s))) });
}

/** exec refused in these words, ran nothing, and let no secret out. */
export function expectRefusal(home, result, words, secrets = []) {
  expect(result.stderr).toMatch(words);
  expect(result).toMatchObject({ exitCode: 125, stdout: '', got: undefined });
  expectNoLeak(home, result, secrets);
}

/** Identity files apart, neither the canary nor these secrets are in any output or file. */
export function expectNoLeak(home, result, secrets = []) {
  for (const secret of [CANARY, ...secrets]) {
    expect(result.stdout + result.stderr).not.toContain(secret);
    expect(home.filesHolding(secret).filter((path) => !path.endsWith('.env'))).toEqual([]);
  }
}

/** Wires the manifest and runs doctor. The result's `checks` are the credentials' checks, by name. */
export async function examine(home, options) {
  await wire(home);
  const result = await home.json(['doctor'], options);
  const checks = result.json.checks.filter((check) => !check.kind && check.status !== 'skip');
  return Object.assign(result, { checks: Object.fromEntries(checks.map((check) => [check.name, check])) });
}

/** Wires the installed harnesses, with an empty identity so that Vault sees nothing of it. */
export async function wire(home) {
  home.write('.claude/.keep', '');
  await home.acb(['reconcile', '--apply'], { env: { ACB_VAULT_ENV: home.write('empty.env', '') } });
}
