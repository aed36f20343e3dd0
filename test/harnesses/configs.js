import { pingServer } from '../support/rig/index.js';

const argv = pingServer('mine');
const [command, ...args] = argv;
const entry = JSON.stringify({ command, args });
const commented = `{\n  // my own server\n  "mcpServers": {\n    "mine": ${entry} /* keep */\n  }\n}\n`;

/** For each harness, a config as its user wrote it: a server named `mine`, and comments where the format allows. */
export const USER_CONFIGS = {
  claude: { '.claude.json': `{\n\t"theme": "dark",\n\t"mcpServers": {\n\t\t"mine": ${entry}\n\t}\n}\n` },
  codex: {
    '.codex/config.toml': `# my own server\n[mcp_servers.mine] # keep\ncommand = ${JSON.stringify(command)}\nargs = ${JSON.stringify(args)}\n# the end`,
  },
  opencode: {
    '.config/opencode/opencode.jsonc': `{\n  // my own server\n  "mcp": {\n    "mine": { "type": "local", "command": ${JSON.stringify(argv)} }, // keep\n  },\n}\n`,
  },
  gemini: { '.gemini/settings.json': commented },
  qwen: { '.qwen/settings.json': commented },
};
