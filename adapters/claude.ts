import { dirname, join } from 'node:path';
import { exists } from '../src/files.ts';
import type { Host } from '../src/host.ts';
import type { Adapter, ConfigFile, Layer, Switch } from '../src/parity/adapter.ts';
import { pathFromVariable } from '../src/places.ts';
import { shellLine } from '../src/shell.ts';
import { stringsIn, tablesIn } from '../src/values.ts';
import { INSPECTIONS } from './inspect.ts';
import { projectFolders, projectRoot } from './project.ts';
import { claudeRunner } from './runners.ts';

export const claude: Adapter = {
  name: 'claude',
  description: 'Claude Code',
  markers: ['CLAUDECODE'],
  program: 'claude',
  runner: claudeRunner,
  proven: true,
  inspect: INSPECTIONS.claude,
  folder: (host) => relocated(host) ?? join(host.home, '.claude'),
  layout(host) {
    const folder = claude.folder(host);
    const state: ConfigFile = { path: statePath(host), format: 'json', harnessLock: true };
    const target: Layer = { file: state, key: ['mcpServers'], own: true };
    const project = ['projects', projectRoot(host).replaceAll('\\', '/')];
    const userSettings = pathFromVariable(host, 'ACB_CLAUDE_SETTINGS') ?? join(folder, 'settings.json');
    const settings = [
      userSettings,
      join(host.cwd, '.claude', 'settings.json'),
      join(host.cwd, '.claude', 'settings.local.json'),
    ];
    return {
      skills: join(folder, 'skills'),
      // The user's skill beats a project's.
      rivalSkills: [],
      ignoredSkills: (name) => [join(host.home, '.agents', 'skills', name, 'SKILL.md')],
      target,
      layers: [
        target,
        ...projectFolders(host).map((each) => serversIn(join(each, '.mcp.json'))),
        { file: state, key: [...project, 'mcpServers'] },
      ],
      ignoredLayers: [...settings, join(folder, 'mcp.json'), join(folder, '.mcp.json')].map(serversIn),
      settings: settings.map(json),
      switches(read) {
        const off = (names: unknown, path: string, setting: string): Switch => ({
          part: 'server',
          names: stringsIn(names),
          path,
          setting,
        });
        const denied = (path: string) => tablesIn(read(json(path), 'deniedMcpServers')).map((rule) => rule.serverName);
        return [
          off(read(state, ...project, 'disabledMcpServers'), state.path, 'disabledMcpServers'),
          ...settings.map((path) => off(denied(path), path, 'deniedMcpServers')),
        ];
      },
      rules: {
        type: 'list',
        file: json(userSettings),
        key: ['permissions', 'allow'],
        spell: (command) =>
          command.join().includes('*') ? undefined : `Bash(${shellLine(command).replace(/[\\()]/g, '\\$&')})`,
      },
      dialect: {
        argv: 'split',
        merge: 'entry',
        envKey: 'env',
        headersKey: 'headers',
        local: { type: 'stdio' },
        remote: (url) => ({ type: 'http', url }),
        expands: /\$\{/,
      },
    };
  },
};

function relocated(host: Host): string | undefined {
  const settings = pathFromVariable(host, 'ACB_CLAUDE_SETTINGS');
  return settings ? dirname(settings) : pathFromVariable(host, 'CLAUDE_CONFIG_DIR');
}

/** Servers live in Claude Code's state file, never in settings.json. */
function statePath(host: Host): string {
  const folder = claude.folder(host);
  const legacy = join(folder, '.config.json');
  if (exists(legacy)) return legacy;
  const inHome = folder === join(host.home, '.claude') && !host.env.CLAUDE_CONFIG_DIR;
  return join(inHome ? host.home : folder, '.claude.json');
}

function json(path: string): ConfigFile {
  return { path, format: 'json' };
}

function serversIn(path: string): Layer {
  return { file: json(path), key: ['mcpServers'] };
}
