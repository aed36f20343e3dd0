// What a provider adds to `acb init`.

import type { Host } from '../base/host.ts';
import type { Value } from '../edit/types.ts';
import type { Server } from './adapter.ts';

export interface Drafting {
  /** What this machine offers, given the user's own servers. A server that one of these claims is not copied. */
  discover?(host: Host, servers: readonly Server[]): Draft[];
  /** A user's own server as a capability, or why it cannot be one. The server holds no secret and no reference. */
  copy?(server: Server, host: Host): Omit<Draft, 'name'> | { readonly refusal: string };
  /** Tables that would run a server with its secrets in credentials. Those values are already `${VARIABLE}`. */
  withCredentials?(name: string, server: Server): Example[];
  /** Shown, commented out, in every draft. */
  readonly example?: Example & { readonly note: string };
}

export type Settings = Readonly<Record<string, Value>>;

export interface Draft {
  /** The id without its provider. */
  readonly name: string;
  readonly settings: Settings;
  /** Sentences for the comment above its table. */
  readonly notes: readonly string[];
  /** What the user must still do before doctor is green. */
  readonly todo?: string | undefined;
}

/** A table that is only shown. */
export interface Example {
  readonly id: string;
  readonly settings: Settings;
}

/** A table of the drafted manifest. */
export interface DraftedTable extends Example, Omit<Draft, 'name'> {
  readonly harnesses: readonly string[];
}

/** Something on this machine that the draft does not declare. */
export interface LeftOut {
  readonly name: string;
  readonly harness: string;
  readonly path: string;
  readonly kind: 'secret' | 'reference' | 'disabled' | 'project' | 'wired' | 'unsupported';
  /** A sentence that quotes no value. */
  readonly reason: string;
  readonly recipe?: readonly Example[] | undefined;
  /** The listed harnesses that would keep the recipe's variables from a server. */
  readonly withholding?: readonly string[] | undefined;
}
