import { join } from 'node:path';
import type { Adapter } from '../src/parity/adapter.ts';
import { pathFromVariable } from '../src/places.ts';

export const codex: Adapter = {
  name: 'codex',
  description: 'Codex',
  markers: ['CODEX_THREAD_ID', 'CODEX_SESSION_ID'],
  folder: (host) =>
    pathFromVariable(host, 'ACB_CODEX_HOME') ?? pathFromVariable(host, 'CODEX_HOME') ?? join(host.home, '.codex'),
};
