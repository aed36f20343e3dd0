import { createHash } from 'node:crypto';
import { watch } from 'node:fs';
import { CONFIGS } from '../support/parity.js';

const IS_FULL = process.env.ACB_STRESS === 'full';
const SEED = process.env.ACB_STRESS_SEED ?? '1';

export const LIMIT = { timeout: IS_FULL ? 3_600_000 : 300_000 };
export const size = (full, short) => (IS_FULL ? full : short);
export const report = (text) => IS_FULL && console.log(text);

/** Whole numbers below a bound. The seed fixes the choices; the scheduler still varies where they fall. */
export function seeded(stream) {
  let drawn = 0;
  return (below) => createHash('sha256').update(`${SEED} ${stream} ${drawn++}`).digest().readUInt32BE() % below;
}

export const asClaudeWrites = (state) => JSON.stringify(state, null, 2);
export const CLAUDE_STATE = { history: [], mcpServers: { mine: { command: 'mine', args: [] } }, theme: 'dark' };

export const USER_FILES = {
  [CONFIGS.claude]: asClaudeWrites(CLAUDE_STATE),
  [CONFIGS.opencode]: `{\n\t// why\n\t"mcp": {\n\t\t"mine": { "type": "local", "command": ["mine"] }, // note\n\t\t"web": { "type": "local", "command": [ "npx", "@playwright/mcp@latest" ] },\n\t},\n}\n`,
  [CONFIGS.codex]: `# why\r\n[mcp_servers.mine]\r\ncommand = 'mine' # note\r\n\r\n[mcp_servers.web]\r\ncommand = 'npx'\r\nargs = ['-y', '@playwright/mcp'] # pin?`,
};

/** Kills the run at its `moment`th change on disk. Counting changes, not time, aims at the writing on any machine. */
export async function runUntil(home, folders, words, moment) {
  let seen = 0;
  const watchers = folders.map((folder) => watch(folder, () => ++seen === moment && run.kill('SIGKILL')));
  const run = home.acb(words);
  const { signal } = await run;
  for (const watcher of watchers) watcher.close();
  return { seen, signal };
}
