import { join } from 'node:path';
import type { Adapter, ConfigFile } from '../src/parity/adapter.ts';
import { isTable, valueAt } from '../src/parity/tables.ts';
import { pathFromVariable } from '../src/places.ts';
import { familyLayout } from './gemini-family.ts';

export const gemini: Adapter = {
  name: 'gemini',
  description: 'Gemini CLI',
  markers: ['GEMINI_CLI'],
  program: 'gemini',
  proven: true,
  folder: (host) => join(pathFromVariable(host, 'GEMINI_CLI_HOME') ?? host.home, '.gemini'),
  layout(host) {
    const folder = gemini.folder(host);
    const family = familyLayout(host, { folder, projectName: '.gemini', remote: (url) => ({ type: 'http', url }) });
    const enablement: ConfigFile = { path: join(folder, 'mcp-server-enablement.json'), format: 'json' };
    return {
      ...family,
      rivalSkills: [...family.rivalSkills, join(folder, '..', '.agents', 'skills')],
      settings: [enablement],
      switches(read) {
        const servers = read(enablement);
        const names = Object.keys(isTable(servers) ? servers : {}).filter(
          (name) => valueAt(servers, [name, 'enabled']) === false,
        );
        return [
          ...(family.switches?.(read) ?? []),
          { part: 'server', names, path: enablement.path, setting: 'enabled' },
        ];
      },
    };
  },
};
