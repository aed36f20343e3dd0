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
  /** Its one word is free text, which is no flag even when it starts with `-`. */
  readonly takesText?: boolean;
  /** The exit code when acb itself fails. */
  readonly failureCode?: number;
  readonly examples: readonly string[];
  load(): Promise<VerbModule>;
}

const MANIFEST = { '-m, --manifest <path>': 'the manifest to read' };
const ONE_HARNESS = { '--harness <name>': 'only this harness' };
const ROLE = { '--role <name>': 'only what this role allows' };
const JSON_OUTPUT = { '--json': 'print one JSON document' };

/** Help, `acb contract` and the parser all come from this table. */
export const VERBS: readonly Verb[] = [
  {
    name: 'init',
    summary: "draft a manifest from this machine's harnesses, browsers and MCP servers",
    mutability: 'mutating',
    flags: { '--apply': 'write it; without it, it is only shown', ...JSON_OUTPUT },
    examples: ['acb init', 'acb init --apply'],
    load: () => import('./verbs/init.ts'),
  },
  {
    name: 'doctor',
    summary: 'report what really works in each harness',
    mutability: 'read-only',
    flags: {
      ...MANIFEST,
      ...ONE_HARNESS,
      '--live': 'also read each credential, start each server and ask each harness; this is recorded',
      ...JSON_OUTPUT,
    },
    examples: ['acb doctor', 'acb doctor --live', 'acb doctor --harness codex --json'],
    load: () => import('./verbs/doctor.ts'),
  },
  {
    name: 'reconcile',
    summary: 'add, update and prune wiring in the installed harnesses',
    mutability: 'mutating',
    flags: {
      '--apply': 'make the changes; without it, they are only shown',
      ...MANIFEST,
      ...ONE_HARNESS,
      '--exit-code': 'exit 1 while changes are pending',
      '--force': 'replace what is in the way, after a backup',
      ...JSON_OUTPUT,
    },
    examples: ['acb reconcile', 'acb reconcile --apply'],
    load: () => import('./verbs/reconcile.ts'),
  },
  {
    name: 'install-harness',
    summary: 'wire a harness, making its config if need be, then verify it',
    mutability: 'mutating',
    words: { '<harness>': 'a harness, or all' },
    flags: {
      ...MANIFEST,
      '--dry-run': 'only show the changes',
      '--uninstall': 'remove what acb wrote',
      '--user <id>': 'whom it is for, to echo and record',
      ...JSON_OUTPUT,
    },
    examples: ['acb install-harness all', 'acb install-harness codex --uninstall'],
    load: () => import('./verbs/install-harness.ts'),
  },
  {
    name: 'shims',
    summary: 'compare the skills that the harnesses have',
    mutability: 'read-only',
    flags: { ...MANIFEST, '--all': "every skill, not only the manifest's", ...JSON_OUTPUT },
    examples: ['acb shims --all'],
    load: () => import('./verbs/shims.ts'),
  },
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
    name: 'register',
    summary: 'add a Vault credential to the manifest, and wire it',
    mutability: 'mutating',
    words: { '<id>': 'its id, as cred:<name>' },
    flags: {
      '--vault <path>': 'the secret, as <mount>/<path> (required)',
      '--fields <names...>': 'the fields to lend (required)',
      '--env-prefix <prefix>': "what its variables' names start with",
      '--vault-env <file>': 'the name of its identity file (default: <name>.env)',
      '--harnesses <names...>': 'where to wire it (default: the installed harnesses)',
      '--apply': 'make the changes; without it, they are only shown',
      ...MANIFEST,
      ...JSON_OUTPUT,
    },
    examples: ['acb register cred:db --vault kv/agents/db --fields username password --env-prefix DB --apply'],
    load: () => import('./verbs/register.ts'),
  },
  {
    name: 'onboard',
    summary: "make a credential's Vault policy, role, identity files and value",
    mutability: 'mutating',
    words: { '<id>': 'a Vault credential in the manifest' },
    flags: {
      '--check': 'prove that all of it is in place',
      '--apply': 'make what is missing; without it, that is only shown',
      '--admin-env <file>': "an administrator's identity file (default: $ACB_VAULT_ADMIN_ENV)",
      '--values-from <source>': 'the secret as JSON: none (default), stdin or file:PATH',
      ...MANIFEST,
      ...JSON_OUTPUT,
    },
    examples: [
      'acb onboard cred:db --apply --admin-env admin.env --values-from file:db.json',
      'acb onboard cred:db --check --admin-env admin.env',
    ],
    load: () => import('./verbs/onboard.ts'),
  },
  {
    name: 'approve',
    summary: 'review what changed in the manifest, and approve it',
    mutability: 'mutating',
    flags: {
      '--apply': 'approve it; without this, it is only shown',
      '--expect <digest>': 'refuse unless it is still the manifest that you reviewed',
      ...MANIFEST,
      ...JSON_OUTPUT,
    },
    examples: ['acb approve', 'acb approve --apply'],
    load: () => import('./verbs/approve.ts'),
  },
  {
    name: 'list',
    summary: 'show what an agent can use, and how',
    mutability: 'read-only',
    flags: {
      ...MANIFEST,
      ...ONE_HARNESS,
      ...ROLE,
      '--format <format>': "table, prompt (for any model's system prompt) or tools (the tool schema)",
      ...JSON_OUTPUT,
    },
    examples: ['acb list', 'acb list --role reporter --format prompt'],
    load: () => import('./verbs/list.ts'),
  },
  {
    name: 'mcp',
    summary: 'serve list, doctor and exec as MCP tools on stdio',
    mutability: 'mutating',
    flags: { ...MANIFEST, ...ROLE },
    examples: ['acb mcp --role reporter'],
    load: () => import('./verbs/mcp.ts'),
  },
  {
    name: 'agents',
    summary: 'show which harnesses and model endpoints answer',
    mutability: 'read-only',
    flags: { ...MANIFEST, ...JSON_OUTPUT },
    examples: ['acb agents'],
    load: () => import('./verbs/agents.ts'),
  },
  {
    name: 'run',
    summary: 'run one headless task on the first agent that can start',
    mutability: 'mutating',
    words: { '<prompt>': 'the task, in quotes' },
    flags: {
      ...MANIFEST,
      '--agent <names>': 'the agents to try in turn, with commas between them',
      '--model <name>': "the model, in the agent's own spelling",
      ...ROLE,
      '--resume <session>': 'go on with this session',
      ...JSON_OUTPUT,
    },
    takesText: true,
    examples: ["acb run --agent claude,codex,ollama --role reporter 'Sum up the failed jobs.'"],
    load: () => import('./verbs/run.ts'),
  },
  {
    name: 'log',
    summary: 'show who did what with which capability',
    mutability: 'read-only',
    flags: {
      '--capability <id>': 'only this capability',
      ...ONE_HARNESS,
      '--since <when>': 'only since an age (30m, 2h, 7d) or a date',
      '-n, --limit <count>': 'only the newest (default: 50 acts; with --json, every event)',
      '--verify': 'check that no line was changed or removed',
      ...JSON_OUTPUT,
    },
    examples: ['acb log --capability cred:svc-bot --since 2h', 'acb log --verify'],
    load: () => import('./verbs/log.ts'),
  },
  {
    name: 'scan',
    summary: "find credentials' values in the harnesses' transcripts and configs",
    mutability: 'mutating',
    words: { '[id-or-path...]': "credentials (default: all), and files or folders (default: the harnesses' own)" },
    flags: {
      ...MANIFEST,
      '--harness <name>': 'the harness whose Vault identity to use',
      '--reason <text>': 'why, for the provenance log',
      ...JSON_OUTPUT,
    },
    examples: ['acb scan', 'acb scan cred:svc-bot ./logs'],
    load: () => import('./verbs/scan.ts'),
  },
  {
    name: 'forward',
    summary: "send the log's new events to the manifest's sinks",
    mutability: 'mutating',
    flags: {
      ...MANIFEST,
      '--harness <name>': 'the harness whose Vault identity to use',
      '--skip <sink>': 'pass over the one event at which this sink fails',
      '--background': 'run as an act starts it: silent, one at a time, and trying again for a minute',
      ...JSON_OUTPUT,
    },
    examples: ['acb forward', 'acb forward --skip regista'],
    load: () => import('./verbs/forward.ts'),
  },
  {
    name: 'contract',
    summary: 'describe the verbs for a program',
    mutability: 'read-only',
    flags: { '--schema': "print the manifest's JSON Schema instead, for an editor", ...JSON_OUTPUT },
    examples: ['acb contract --json', 'acb contract --schema > ~/.config/acb/capabilities.schema.json'],
    load: () => import('./verbs/contract.ts'),
  },
  {
    name: 'completion',
    summary: 'print the tab completion script for a shell',
    mutability: 'read-only',
    words: { '<shell>': 'bash, zsh or fish' },
    flags: JSON_OUTPUT,
    takesCommand: true,
    examples: ['eval "$(acb completion bash)"', 'acb completion fish | source'],
    load: () => import('./verbs/completion.ts'),
  },
];
