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
    name: 'log',
    summary: 'show who did what with which capability',
    mutability: 'read-only',
    flags: {
      '--capability <id>': 'only this capability',
      '--harness <name>': 'only this harness',
      '--since <when>': 'only since an age (30m, 2h, 7d) or a date',
      '-n, --limit <count>': 'only the newest (default: 50 acts; with --json, every event)',
      '--verify': 'check that no line was changed or removed',
      ...JSON_OUTPUT,
    },
    examples: ['acb log --capability cred:svc-bot --since 2h', 'acb log --verify'],
    load: () => import('./verbs/log.ts'),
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
