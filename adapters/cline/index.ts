import { join } from 'node:path';
import type { Adapter } from '../../src/api/index.ts';
import type { Host } from '../../src/base/host.ts';
import { pathFromVariable } from '../../src/base/places.ts';
import { layoutOf, skillsIn } from '../common/layout.ts';

export const cline: Adapter = {
  name: 'cline',
  description: 'Cline CLI',
  markers: ['CLINE_CONNECTOR_CLI_LAUNCH'],
  program: 'cline',
  proven: true,
  optIn: true,
  folder: (host) => pathFromVariable(host, 'CLINE_DIR') ?? join(host.home, '.cline'),
  records: (host) => [dataFolder(host), pathFromVariable(host, 'CLINE_SESSION_DATA_DIR') ?? []].flat(),
  layout(host) {
    const folder = cline.folder(host);
    const shared = skillsIn(host.home, '.agents');
    return layoutOf({
      skills: join(folder, 'skills'),
      sharedSkills: shared,
      strictSkills: true,
      rivalSkills: [...skillsIn(host.cwd, '.cline', '.agents', '.claude'), ...shared],
      instructions: { path: join(folder, 'rules', 'acb.md'), alsoReads: [join(host.home, '.agents', 'AGENTS.md')] },
      config:
        pathFromVariable(host, 'CLINE_MCP_SETTINGS_PATH') ??
        join(dataFolder(host), 'settings', 'cline_mcp_settings.json'),
      dialect: {
        remote: (url) => ({ type: 'streamableHttp', url }),
        honoursDisabled: true,
        nestedKey: 'transport',
        strict: 'merged',
        vocabulary: { sseByDefault: true, keys: { cwd: 'cwd', oauth: 'oauth', metadata: 'harmless' } },
      },
    });
  },
  project: (host) =>
    layoutOf({
      lacks: { servers: 'reads no servers from a project' },
      skills: join(host.cwd, '.cline', 'skills'),
      sharedSkills: skillsIn(host.cwd, '.agents', '.claude'),
      instructions: { path: join(host.cwd, 'AGENTS.md') },
    }),
};

function dataFolder(host: Host): string {
  return pathFromVariable(host, 'CLINE_DATA_DIR') ?? join(cline.folder(host), 'data');
}
