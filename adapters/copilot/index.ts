import { join } from 'node:path';
import type { Adapter, ConfigFile } from '../../src/api/index.ts';
import { SHELL_REFERENCE } from '../../src/api/shapes.ts';
import type { Host } from '../../src/base/host.ts';
import { stringsIn } from '../../src/base/values.ts';
import { copilotFolder, layoutOf, skillsIn } from '../common/layout.ts';
import { foldersAbove, movedTo, projectLayout, projectRoot } from '../common/project.ts';

export const copilot: Adapter = {
  name: 'copilot',
  description: 'GitHub Copilot CLI',
  markers: ['COPILOT_CLI'],
  program: 'copilot',
  proven: true,
  optIn: true,
  // It keeps back the keys that it could use itself.
  passes: (name) =>
    !/^((COPILOT_)?GITHUB(_PERSONAL_ACCESS)?_TOKEN|(COPILOT_PROVIDER|ANTHROPIC|(AZURE_)?OPENAI)_API_KEY)$/.test(name),
  folder: copilotFolder,
  layout(host) {
    const folder = copilotFolder(host);
    const settings: ConfigFile = { path: join(folder, 'settings.json'), format: 'jsonc' };
    const shared = skillsIn(host.home, '.agents');
    return layoutOf({
      skills: join(folder, 'skills'),
      sharedSkills: shared,
      strictSkills: true,
      rivalSkills: [...skillsIn(projectRoot(host), '.github', '.agents', '.claude'), ...shared],
      instructions: { path: join(folder, 'copilot-instructions.md') },
      config: join(folder, 'mcp-config.json'),
      syntax: { format: 'jsonc' },
      settings: [settings],
      switches: (read) =>
        (
          [
            ['server', 'disabledMcpServers'],
            ['skill', 'disabledSkills'],
          ] as const
        ).map(([part, setting]) => ({ part, names: stringsIn(read(settings, setting)), path: settings.path, setting })),
      dialect: {
        remote: (url) => ({ type: 'http', url }),
        honoursDisabled: true,
        expands: /\$[{\w]/,
        vocabulary: {
          references: SHELL_REFERENCE,
          keys: { cwd: 'cwd', tools: 'allow-tools', oauthClientId: 'oauth', oauthPublicClient: 'oauth' },
        },
      },
    });
  },
  project: (host, user) =>
    projectLayout(user, {
      skills: join(host.cwd, '.github', 'skills'),
      sharedSkills: skillsIn(host.cwd, '.agents', '.claude'),
      instructions: {
        path: join(host.cwd, 'AGENTS.md'),
        alsoReads: ['CLAUDE.md', '.github/copilot-instructions.md'].map((name) => join(host.cwd, name)),
      },
      target: movedTo(user, join(host.cwd, '.github', 'mcp.json')),
      settings: [...(user.settings ?? []), stateOf(host)],
      awaits(read) {
        const trusted = ['trustedFolders', 'trusted_folders'].flatMap((key) => stringsIn(read(stateOf(host), key)));
        if (foldersAbove(host).some((folder) => trusted.includes(folder))) return undefined;
        const fix = `Start copilot in ${host.cwd}, and trust the folder`;
        return { detail: 'copilot has yet to trust this folder, so it starts none of its servers', fix };
      },
    }),
};

function stateOf(host: Host): ConfigFile {
  return { path: join(copilotFolder(host), 'config.json'), format: 'jsonc' };
}
