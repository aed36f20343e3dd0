import type { Context, Health } from '../../../../src/api/provider.ts';

/** One scheme of `refs`. A target is a ref without its scheme. What speaks to the store is loaded on first use. */
export interface Backend {
  readonly scheme: string;
  /** How a ref is written, for messages. */
  readonly form: string;
  /** The rule that a target breaks, if any. It completes "the ref ..." and quotes nothing. */
  fault(target: string): string | undefined;
  /** Checks that `read` would work, without reading a value. A thrown AcbError means broken. */
  probe(ref: Ref, context: Context): Promise<Health>;
  read(ref: Ref, context: Context): Promise<string>;
}

export interface Ref {
  readonly target: string;
  /** The name of the identity file, when it is not the default. */
  readonly vaultEnv: string | undefined;
}
