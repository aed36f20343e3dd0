import type { ZodMiniType } from 'zod/mini';
import type { AcbError } from '../base/errors.ts';
import type { DeclaredAgent } from '../manifest/agents.ts';
import type { Role } from '../manifest/roles.ts';
import type { Sink } from '../manifest/sinks.ts';

export interface Manifest {
  readonly path: string;
  /** False when it was found only by being in the working directory, so it may be a stranger's. */
  readonly trusted: boolean;
  readonly capabilities: ReadonlyMap<string, Capability>;
  /** Where provenance is forwarded to. */
  readonly sinks?: readonly Sink[];
  /** @internal */
  readonly agents: ReadonlyMap<string, DeclaredAgent>;
  /** @internal */
  readonly roles: ReadonlyMap<string, Role>;
  /** Every table as the file has it, validated. Approval goes by these. */
  readonly document: Readonly<Record<string, unknown>>;
}

/** Where a manifest was found. */
export interface Origin extends Pick<Manifest, 'path' | 'trusted'> {
  /** True when it sits in acb's or the suite's config folder. */
  readonly inConfig: boolean;
}

export interface Capability<Settings = unknown> {
  readonly id: string;
  readonly provider: string;
  /** The id without its provider. */
  readonly name: string;
  readonly harnesses: readonly string[];
  readonly description: string | undefined;
  /** The name of its skill and of its server. */
  readonly shim: string;
  readonly timeoutSeconds: number | undefined;
  /** Its whole table, validated, under the manifest's own key names. */
  readonly settings: Settings;
  /** Why its table was refused, where a broken plugin may be the cause. Its wiring is then left as it is. */
  readonly unusable?: AcbError;
}

/**
 * Manifest keys and their schemas. A key is required unless its schema is `z.optional`, and no default is filled in.
 * A schema's `error` says what the key must be: "must be true or false".
 */
export type Keys = Readonly<Record<string, ZodMiniType>>;

/** A fault in a capability's table. Its words quote no value. */
export interface Problem {
  /** The key whose line is shown; the table's own line when there is none. */
  readonly key?: string;
  readonly message: string;
  readonly hint?: string;
}
