import type { VerbModule } from './call.ts';

export interface Verb {
  readonly name: string;
  readonly summary: string;
  readonly mutability: 'read-only' | 'mutating';
  /** Its words in commander's notation, each with its meaning. */
  readonly words?: Readonly<Record<string, string>>;
  /** Its flags in commander's notation, each with its meaning. */
  readonly flags: Readonly<Record<string, string>>;
  /** It takes a command: flags end at its first word, and nothing after `--` is interpreted. */
  readonly takesCommand?: boolean;
  /** The exit code when acb itself fails. */
  readonly failureCode?: number;
  readonly examples: readonly string[];
  load(): Promise<VerbModule>;
}

const MANIFEST = { '-m, --manifest <path>': 'the manifest to read' };
const JSON_OUTPUT = { '--json': 'print one JSON document' };

/** Help, `acb contract` and the parser all come from this table. */
export const VERBS: readonly Verb[] = [
  {
    name: 'exec',
    summary: 'lend capabilities to one command, without showing a secret',
    mutability: 'mutating',
    words: { '<id...>': 'the capabilities, then -- and the command' },
    flags: {
      ...MANIFEST,
      '--harness <name>': 'the harness whose Vault identity to use',
      '--reason <text>': 'why, for the provenance log',
      '--json': "print acb's own error as JSON",
    },
    takesCommand: true,
    failureCode: 125,
    examples: ['acb exec cred:svc-bot -- ./script', `acb exec cred:db -- sh -c 'psql "$DB_URL"'`],
    load: () => import('./verbs/exec.ts'),
  },
  {
    name: 'contract',
    summary: 'describe the verbs for a program',
    mutability: 'read-only',
    flags: JSON_OUTPUT,
    examples: ['acb contract --json'],
    load: () => import('./verbs/contract.ts'),
  },
];
