import { dirname, join } from 'node:path';
import { exists } from '../src/files.ts';
import type { Host } from '../src/host.ts';
import type { Adapter, Layer } from '../src/parity/adapter.ts';
import { pathFromVariable, xdgFolder } from '../src/places.ts';
import { shellLine } from '../src/shell.ts';
import { INSPECTIONS } from './inspect.ts';
import { projectFolders } from './project.ts';
import { opencodeRunner } from './runners.ts';

const NAMES = ['opencode.json', 'opencode.jsonc'];

export const opencode: Adapter = {
  name: 'opencode',
  description: 'opencode',
  markers: ['OPENCODE'],
  program: 'opencode',
  runner: opencodeRunner,
  proven: true,
  inspect: INSPECTIONS.opencode,
  folder(host) {
    const named = pathFromVariable(host, 'ACB_OPENCODE_CONFIG');
    return named ? dirname(named) : join(xdgFolder(host, 'XDG_CONFIG_HOME') ?? join(host.home, '.config'), 'opencode');
  },
  layout(host) {
    const folder = opencode.folder(host);
    const target =
      pathFromVariable(host, 'ACB_OPENCODE_CONFIG') ?? configsIn(folder).find(exists) ?? join(folder, 'opencode.json');
    const extra = pathFromVariable(host, 'OPENCODE_CONFIG');
    const own = [join(folder, 'config.json'), ...configsIn(folder), target, ...(extra ? [extra] : [])];
    const later = [...projectFolders(host), ...extensionFolders(host)].flatMap(configsIn);
    const layer = (path: string): Layer => ({ file: { path, format: 'jsonc' }, key: ['mcp'], own: own.includes(path) });
    return {
      skills: join(folder, 'skills'),
      // Which copy of a name wins varies from run to run.
      rivalSkills: [
        join(folder, 'skill'),
        ...[...extensionFolders(host), ...borrowedFolders(host)].map((each) => join(each, 'skills')),
      ],
      ignoredSkills: (name) => ['command', 'commands'].map((each) => join(folder, each, `${name}.md`)),
      target: layer(target),
      layers: [...new Set([...own, ...later])].map(layer),
      ignoredLayers: [{ ...layer(target), key: ['mcpServers'] }],
      rules: {
        type: 'table',
        file: layer(target).file,
        key: ['permission', 'bash'],
        spell: (command) => (/[*?]|\{(env|file):/.test(command.join()) ? undefined : shellLine(command)),
      },
      dialect: {
        argv: 'list',
        merge: 'keys',
        envKey: 'environment',
        headersKey: 'headers',
        local: { type: 'local' },
        remote: (url) => ({ type: 'remote', url }),
        honoursEnabled: true,
        strict: true,
        expands: /\{(env|file):/,
      },
    };
  },
};

function configsIn(folder: string): string[] {
  return NAMES.map((name) => join(folder, name));
}

function extensionFolders(host: Host): string[] {
  const named = pathFromVariable(host, 'OPENCODE_CONFIG_DIR');
  return [...[...projectFolders(host), host.home].map((each) => join(each, '.opencode')), ...(named ? [named] : [])];
}

/** Other harnesses' folders, whose skills opencode loads too. */
function borrowedFolders(host: Host): string[] {
  if (host.env.OPENCODE_DISABLE_EXTERNAL_SKILLS) return [];
  const names = host.env.OPENCODE_DISABLE_CLAUDE_CODE_SKILLS ? ['.agents'] : ['.agents', '.claude'];
  return [host.home, ...projectFolders(host)].flatMap((each) => names.map((name) => join(each, name)));
}
