// Each harness's headless mode: its argv, and what its events mean.

import type { Meaning, Runner } from '../../src/api/runner.ts';
import { isTable, type Table, tableAt, tablesIn, valueAt } from '../../src/base/values.ts';
import { codexSets } from '../codex/environment.ts';

export const claudeRunner: Runner = {
  argv: [
    '--print',
    '--output-format=stream-json',
    '--verbose',
    '--model={model}',
    '--max-turns={turns}',
    '--resume={session}',
  ],
  read(event) {
    if (event.type === 'result') {
      const cached = at(event, 'usage', 'cache_read_input_tokens', 'cache_creation_input_tokens');
      const result = resultOf(event);
      return { ...result, inputTokens: [...(result.inputTokens ?? []), ...cached] };
    }
    const idle = event.type === 'system' || event.type === 'rate_limit_event' || event.is_api_error_message === true;
    return { idle, session: event.session_id };
  },
};

// Outside a repository Codex starts only with this flag. Its sandbox stays as its config says.
export const codexRunner: Runner = {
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

export const opencodeRunner: Runner = {
  argv: ['run', '--format=json', '--model={model}', '--session={session}'],
  read(event) {
    const session = event.sessionID;
    const part = tableAt(event, 'part') ?? {};
    if (event.type === 'text') return { session, answer: part.text };
    if (event.type === 'error') {
      return { idle: true, session, end: 'failed', why: valueAt(event, ['error', 'data', 'message']) };
    }
    if (event.type !== 'step_finish' || !isTable(part.tokens)) return { session };
    return {
      session,
      // After a refused permission it exits 0, with a tool call as its last step.
      end: part.reason === 'tool-calls' ? undefined : 'done',
      inputTokens: [part.tokens.input, ...at(part.tokens, 'cache', 'read', 'write')],
      outputTokens: [part.tokens.output, part.tokens.reasoning],
    };
  },
};

export const geminiRunner: Runner = {
  argv: ['--output-format=stream-json', '--model={model}', '--resume={session}'],
  // No login, bad input, a bad config, an untrusted folder.
  refusalCodes: [41, 42, 52, 55],
  read(event) {
    if (event.type === 'message' && event.role === 'assistant') return { more: event.content };
    if (event.type === 'tool_use') return { answer: '' };
    if (event.type !== 'result')
      return { idle: event.type === 'init' || event.role === 'user', session: event.session_id };
    const end = event.status === 'success' ? 'done' : 'failed';
    return { idle: true, end, why: valueAt(event, ['error', 'message']), ...tokensIn(event, 'stats') };
  },
};

/** Qwen Code gives a failed request as the model's own words, at the end of a line, and calls the run a success. */
const QWEN_FAILURE = /\[API Error: .*\]$/ms;

export const qwenRunner: Runner = {
  argv: ['--output-format=stream-json', '--model={model}', '--max-session-turns={turns}', '--resume={session}'],
  read(event) {
    if (event.type === 'result') return resultOf(event, QWEN_FAILURE.test(String(event.result)));
    const parts = tablesIn(valueAt(event, ['message', 'content']));
    const isFailure = event.type === 'assistant' && parts.every(({ text }) => QWEN_FAILURE.test(String(text)));
    return { idle: event.type === 'system' || isFailure, session: event.session_id };
  },
};

export const hermesRunner: Runner = {
  argv: ['chat', '--quiet', '--model={model}', '--max-turns={turns}', '--resume={session}', '--query={prompt}'],
  bareServers: true,
  sessionLine: /^session_id: (\S+)$/m,
};

/** The last event of Claude Code, and of Qwen Code, which follows its format. */
function resultOf(event: Table, hasFailed = false): Meaning {
  const shared = {
    idle: true,
    session: event.session_id,
    denials: event.permission_denials,
    ...tokensIn(event, 'usage'),
  };
  if (!hasFailed && event.is_error !== true) return { ...shared, end: 'done', answer: event.result };
  const why = event.result ?? valueAt(event, ['error', 'message']) ?? [event.errors].flat()[0] ?? event.subtype;
  return { ...shared, end: 'failed', why };
}

function tokensIn(event: Table, key: string): Meaning {
  return { inputTokens: at(event, key, 'input_tokens'), outputTokens: at(event, key, 'output_tokens') };
}

function at(table: Table, key: string, ...names: string[]): unknown[] {
  return names.map((name) => valueAt(table, [key, name]));
}
