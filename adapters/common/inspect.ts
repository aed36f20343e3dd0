// How each harness's CLI is asked what it sees, with no model and no login.
import type { Inspection, Question, Sight } from '../../src/api/inspection.ts';
import { tablesIn } from '../../src/base/values.ts';

const CODEX_QUIET = [
  'analytics.enabled',
  'feedback.enabled',
  'check_for_update_on_startup',
  'features.plugins',
].flatMap((setting) => ['-c', `${setting}=false`]);
const GEMINI_QUIET = JSON.stringify({
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  general: { enableAutoUpdate: false },
});

export const INSPECTIONS = {
  claude: {
    env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', DISABLE_TELEMETRY: '1', DISABLE_AUTOUPDATER: '1' },
    questions: [lines('server', ['mcp', 'list'], /MCP server/, /^(\S.*?): .* - (.*)$/gm)],
  },
  codex: {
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
  },
  opencode: {
    env: { OPENCODE_DISABLE_AUTOUPDATE: '1', OPENCODE_DISABLE_MODELS_FETCH: '1', OPENCODE_DISABLE_SHARE: '1' },
    questions: [
      lines('server', ['mcp', 'list'], /MCP Servers/, /^\S +\S (.+?) (connected|failed|disabled|needs .*|not .*)/gm),
      lines('skill', ['debug', 'skill'], /^\[/m, /^ *"name": "(.*)",?$/gm),
    ],
  },
  gemini: {
    // In a folder that it does not trust, it switches off every server. This one is acb's own, and empty.
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true', GEMINI_TELEMETRY_ENABLED: 'false' },
    files: { '.gemini/settings.json': GEMINI_QUIET },
    questions: [geminiServers(), lines('skill', ['skills', 'list'], /skills/i, /^(\S+) \[(\w+)\]/gm)],
  },
  qwen: {
    env: { QWEN_TELEMETRY_ENABLED: 'false' },
    files: { '.qwen/settings.json': GEMINI_QUIET },
    questions: [geminiServers()],
  },
} satisfies Record<string, Inspection>;

function geminiServers(): Question {
  return lines('server', ['mcp', 'list'], /MCP servers/, /^\S (.+?): .* - (.*)$/gm);
}

/** An answer in which `heading` occurs, and each `item` holds a name and perhaps its status. */
function lines(part: Question['part'], args: readonly string[], heading: RegExp, item: RegExp): Question {
  return {
    part,
    args,
    read({ stdout, stderr }, name) {
      const text = `${stdout}\n${stderr}`;
      if (!heading.test(text)) throw new SyntaxError('no heading');
      const found = [...text.matchAll(item)].find((match) => match[1] === name);
      return found ? sightOf(found[2] ?? '') : 'missing';
    },
  };
}

function sightOf(status: string): Sight {
  if (/failed|disconnected|error/i.test(status)) return 'failed';
  if (/disabled|blocked/i.test(status)) return 'disabled';
  return /^\W*connected/i.test(status) ? 'connected' : 'listed';
}
