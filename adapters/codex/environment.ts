import type { ConfigFile, Reader } from '../../src/api/index.ts';
import { isTable, stringsIn } from '../../src/base/values.ts';
import { matchesWildcard } from '../../src/base/wildcard.ts';

const POLICY = 'shell_environment_policy';

/** Codex applies `set` after it has dropped what it does not inherit or must exclude. */
export function codexSets(name: string, value: string): string[] {
  return ['--config', `${POLICY}.set.${name}=${JSON.stringify(value)}`];
}

/** A list of what to include comes last, so it also drops what is `set`. */
export function codexWithholds(files: readonly ConfigFile[], read: Reader, names: readonly string[]) {
  for (const file of files) {
    const filters = read(file, POLICY, 'filters');
    const included = [
      ...stringsIn(read(file, POLICY, 'include_only')),
      ...Object.entries(isTable(filters) ? filters : {}).flatMap(([pattern, how]) =>
        how === 'include' ? pattern : [],
      ),
    ];
    const isKept = (name: string) => included.some((pattern) => matchesWildcard(pattern.toUpperCase(), name));
    if (included.length === 0 || names.every(isKept)) continue;
    return { cause: `${POLICY} in ${file.path}`, fix: 'Add "ACB_*" to the patterns that it includes.' };
  }
  return undefined;
}
