import type { Inspection, Runner } from '../../src/api/index.ts';
import { tableAt, tablesIn, valueAt } from '../../src/base/values.ts';
import { tokensIn } from '../common/events.ts';
import { lines } from '../common/inspect.ts';
import { codexSets } from './environment.ts';

const CODEX_QUIET = [
  'analytics.enabled',
  'feedback.enabled',
  'check_for_update_on_startup',
  'features.plugins',
].flatMap((setting) => ['-c', `${setting}=false`]);
// Outside a repository Codex starts only with this flag. Its sandbox stays as its config says.
export const runner: Runner = {
  argv: ['exec', '--json', '--skip-git-repo-check', '--model={model}', ['resume', '{session}'], '-'],
  sets: codexSets,
  bareServers: true,
  read(event) {
    const item = tableAt(event, 'item') ?? {};
    if (item.type === 'agent_message') return { answer: item.text };
    if (event.type === 'turn.failed') return { idle: true, end: 'failed', why: valueAt(event, ['error', 'message']) };
    if (event.type === 'turn.completed') return { end: 'done', ...tokensIn(event, 'usage') };
    const idle = item.type === 'error' || ['thread.started', 'turn.started', 'error'].includes(String(event.type));
    return { idle, session: event.thread_id };
  },
};

export const inspect: Inspection = {
  questions: [
    {
      part: 'server',
      args: [...CODEX_QUIET, 'mcp', 'list', '--json'],
      read({ stdout }, name) {
        const server = tablesIn(JSON.parse(stdout)).find((each) => each.name === name);
        return server ? (server.enabled ? 'listed' : 'disabled') : 'missing';
      },
    },
    lines('skill', [...CODEX_QUIET, 'debug', 'prompt-input'], /"role"/, /\\n- ([\w-]+): /g),
  ],
};
