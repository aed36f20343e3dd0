/** What the starter hands to every chunk. */
declare const boot: Boot;

interface Boot {
  readonly isPrecompiled: boolean;
  /** Node's own `import()`. In a chunk, that word loads only other chunks. */
  importModule(url: string): Promise<unknown>;
}
