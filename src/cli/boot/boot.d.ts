/** What the starter hands to acb's bundle. The helper programs have no starter. */
declare const boot: Boot;

interface Boot {
  readonly isPrecompiled: boolean;
  /** Node's own `import()`. In the bundle, that word becomes a `require`. */
  importModule(url: string): Promise<unknown>;
}
