import type { VerbModule } from './call.ts';

/** The headings of `acb --help`, in order. */
export const TOPICS = {
  wiring: 'Set up and check',
  credentials: 'Use and add credentials',
  agents: 'Run agents',
  oversight: 'Answer for credentials',
  tooling: 'For shells and programs',
};

export interface Verb {
  readonly name: string;
  readonly topic: keyof typeof TOPICS;
  readonly summary: string;
  readonly mutability: 'read-only' | 'mutating';
  /** Its words in commander's notation, each with its meaning. */
  readonly words?: Readonly<Record<string, string>>;
  /** Its flags in commander's notation, each with its meaning. */
  readonly flags: Readonly<Record<string, string>>;
  /** It takes a command: flags end at its first word, and nothing after `--` is interpreted. */
  readonly takesCommand?: boolean;
  /** Its one word is free text, which is no flag even when it starts with `-`. */
  readonly takesText?: boolean;
  /** The exit code when acb itself fails. */
  readonly failureCode?: number;
  readonly examples: readonly string[];
  load(): Promise<VerbModule>;
}
