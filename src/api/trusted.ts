import type { TrustedCommand } from './provider.ts';

/** The command that runs when none is given: there must be nothing to choose, and nothing to add. */
export function loneCommand([only, other]: readonly TrustedCommand[] = []): readonly string[] | undefined {
  return other || only?.isFamily ? undefined : only?.argv;
}
