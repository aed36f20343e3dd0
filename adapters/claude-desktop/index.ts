// Written from its documentation; no test drives it.

import { join } from 'node:path';
import type { Adapter } from '../../src/api/index.ts';
import { lacksAll, SPLIT_COMMAND, wrongKind } from '../../src/api/shapes.ts';
import { applicationFolder } from '../../src/base/places.ts';
import { layoutOf } from '../common/layout.ts';

export const claudeDesktop: Adapter = {
  name: 'claude-desktop',
  description: 'Claude Desktop',
  markers: [],
  optIn: true,
  bulky: true,
  // It starts servers with the MCP SDK's default environment.
  passes: (name) => /^(HOME|LOGNAME|PATH|SHELL|TERM|USER)$/.test(name),
  folder: (host) => applicationFolder(host, 'Claude'),
  records: (host) => [
    host.platform === 'darwin'
      ? join(host.home, 'Library', 'Logs', 'Claude')
      : join(claudeDesktop.folder(host), 'logs'),
  ],
  layout: (host) =>
    layoutOf({
      lacks: {
        skills: 'reads no skills from the disk',
        remote: 'takes only local servers from its config; set `bridge = true` on a remote one',
      },
      config: join(claudeDesktop.folder(host), 'claude_desktop_config.json'),
      dialect: { refuses: (entry) => lacksAll(entry, 'command') ?? wrongKind(entry, SPLIT_COMMAND) },
    }),
};
