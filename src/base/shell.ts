import { inert } from './inert.ts';

/**
 * An argv as a line that a POSIX shell reads back as the same words. Empty quotes break up what a harness would act on.
 * Every line has them, since a permission rule matches only the spelling that it was written with.
 */
export function shellLine(argv: readonly string[]): string {
  return inert(argv.map(shellWord).join(' '), (sign) => (sign === '@' ? "''@''" : `${sign}''`));
}

export function shellWord(word: string): string {
  return /^[\w@%+:,./-][\w@%+:,./=-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
