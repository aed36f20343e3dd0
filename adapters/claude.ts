import { dirname, join } from 'node:path';
import type { Adapter } from '../src/parity/adapter.ts';
import { pathFromVariable } from '../src/places.ts';

export const claude: Adapter = {
  name: 'claude',
  description: 'Claude Code',
  markers: ['CLAUDECODE'],
  folder(host) {
    const settings = pathFromVariable(host, 'ACB_CLAUDE_SETTINGS');
    return settings ? dirname(settings) : (pathFromVariable(host, 'CLAUDE_CONFIG_DIR') ?? join(host.home, '.claude'));
  },
};
