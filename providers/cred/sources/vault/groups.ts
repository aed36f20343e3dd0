// Vault takes about half a millisecond to judge one path. Paths that the same policy rules cover get the same answer,
// so one can stand for all. Which rule wins is still for Vault to say.

import { literalPattern } from '../../../../src/base/escapes.ts';
import { type Table, tableAt } from '../../../../src/base/values.ts';

/** Gives equal keys only to paths on which a token must have equal rights. */
export type GroupOf = (path: string) => string;

export const ungrouped: GroupOf = (path) => `path ${path}`;

/** `acl` is the token's own rules, as `sys/internal/ui/resultant-acl` lists them. */
export function groupsBy(acl: Table | undefined): GroupOf {
  if (acl?.root === true) return () => 'root';
  const exact = tableAt(acl, 'exact_paths') ?? {};
  const globs = Object.keys(tableAt(acl, 'glob_paths') ?? {});
  const wildcards = globs.filter((rule) => rule.split('/').includes('+'));
  // Some versions leave `+` rules off the list, and a namespace prefixes every rule. The default policy shows both.
  const isComplete = wildcards.length > 0 && Object.hasOwn(exact, 'sys/capabilities-self') && !acl?.chroot_namespace;
  if (!isComplete) return ungrouped;
  const patterns = globs.filter((rule) => rule.includes('+')).flatMap(patternsOf);
  return (path) => {
    // A folder is also matched without its slash.
    if (path.endsWith('/')) return ungrouped(path);
    if (Object.hasOwn(exact, path)) return `exact ${JSON.stringify(exact[path])}`;
    return JSON.stringify([globs.filter((rule) => path.startsWith(rule)), patterns.map((rule) => rule.test(path))]);
  };
}

/** The rule as a prefix and as a whole path. Telling too many paths apart costs only time. */
function patternsOf(rule: string): RegExp[] {
  const parts = rule.replace(/\*$/, '').split('/');
  const source = parts.map((part) => (part === '+' ? '[^/]*' : literalPattern(part))).join('/');
  return [new RegExp(`^${source}`), new RegExp(`^${source}$`)];
}
