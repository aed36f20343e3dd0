import type { Table } from '../base/values.ts';

/** How a harness takes one headless task. It names no flag that loosens the harness's permissions. */
export interface Runner {
  /**
   * The words after the program. The slots are `{model}`, `{session}`, `{turns}` and `{prompt}`. A word, or a list of
   * words, whose slot has no value is left out. Without a `{prompt}`, the prompt goes to stdin.
   */
  readonly argv: readonly (string | readonly string[])[];
  /** For a harness that prints a JSON object a line: what one means. Without it, stdout is the answer. */
  read?(event: Table): Meaning;
  /** For one that prints text: the line that names the session, as the first group. */
  readonly sessionLine?: RegExp;
  /** Words to go before `argv` that give its commands a variable, where its config may have it drop inherited ones. */
  sets?(name: string, value: string): readonly string[];
  /** It starts MCP servers in a bare environment, which has no role unless their wiring forwards it. */
  readonly bareServers?: boolean;
  /** Exit codes which, with nothing on stdout, say that it refused to start. */
  readonly refusalCodes?: readonly number[];
}

/** Values are passed on as the event has them; one of the wrong type counts as absent. */
export interface Meaning {
  /** The event shows no work. After any other, the task has begun, and no other agent is given it. */
  readonly idle?: boolean;
  readonly session?: unknown;
  /** The answer, in place of what came before. */
  readonly answer?: unknown;
  /** The next piece of the answer. */
  readonly more?: unknown;
  /** How the task ended. A run that never says so has failed. */
  readonly end?: 'done' | 'failed' | undefined;
  /** Its own words for a failure. */
  readonly why?: unknown;
  /** Counts to add up. Input includes what was read from a cache. */
  readonly inputTokens?: readonly unknown[];
  readonly outputTokens?: readonly unknown[];
  /** The tool calls that its permissions refused. */
  readonly denials?: unknown;
}
