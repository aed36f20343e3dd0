// Qwen Code is a fork of Gemini CLI, and keeps its files in the same way.
import { join } from 'node:path';
import type { Host } from '../src/host.ts';
import type { ConfigFile, Dialect, Layer, Layout, Switch } from '../src/parity/adapter.ts';
import { stringsIn } from '../src/values.ts';

export interface Family {
  readonly folder: string;
  /** The name of its folder in a project. */
  readonly projectName: string;
  readonly remote: Dialect['remote'];
}

export function familyLayout(host: Host, { folder, projectName, remote }: Family): Layout {
  const settingsIn = (each: string): ConfigFile => ({ path: join(each, 'settings.json'), format: 'jsonc' });
  const project = join(host.cwd, projectName);
  const target: Layer = { file: settingsIn(folder), key: ['mcpServers'], own: true };
  const layers = project === folder ? [target] : [target, { file: settingsIn(project), key: target.key }];
  return {
    skills: join(folder, 'skills'),
    rivalSkills: project === folder ? [] : [join(project, 'skills'), join(host.cwd, '.agents', 'skills')],
    ignoredSkills: () => [],
    target,
    layers,
    ignoredLayers: [{ file: target.file, key: ['mcp', 'servers'] }],
    switches: (read) =>
      layers.flatMap(({ file }): Switch[] => {
        const { path } = file;
        const allowed = stringsIn(read(file, 'mcp', 'allowed'));
        return [
          { part: 'server', names: stringsIn(read(file, 'mcp', 'excluded')), path, setting: 'mcp.excluded' },
          { part: 'server', names: allowed, allBut: allowed.length > 0, path, setting: 'mcp.allowed' },
          { part: 'skill', names: stringsIn(read(file, 'skills', 'disabled')), path, setting: 'skills.disabled' },
        ];
      }),
    dialect: {
      argv: 'split',
      merge: 'entry',
      envKey: 'env',
      headersKey: 'headers',
      local: {},
      remote,
      expands: /\$[{\w]/,
    },
  };
}
