// `${NAME}` and `${NAME:-default}`, as a table with `expand = true` writes them. `$${` stands for a plain `${`.

const REFERENCE = /\$\$\{|\$\{([A-Za-z_]\w{0,127})(?::-((?:(?!\$\{)[^}])*))?\}/g;

export interface Reference {
  readonly name: string;
  readonly fallback: string | undefined;
  readonly written: string;
}

/** One pass, so that a value is never searched for references of its own. */
export function expand(text: string, fill: (reference: Reference, at: number) => string): string {
  return text.replace(REFERENCE, (written, name: string | undefined, fallback: string | undefined, at: number) =>
    name === undefined ? '${' : fill({ name, fallback, written }, at),
  );
}

export function referencesIn(...texts: readonly string[]): Reference[] {
  return texts
    .flatMap((text) => [...text.matchAll(REFERENCE)])
    .flatMap(([written, name, fallback]) => (name === undefined ? [] : { name, fallback, written }));
}

/** What `expand` would leave alone, with a dash for the rest. */
export function plainPartOf(text: string): string {
  return text.replace(REFERENCE, '-');
}
