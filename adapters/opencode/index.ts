import { dirname, join, resolve } from 'node:path';
import type { Adapter, Host, Layer, Table } from '../../src/api/index.ts';
import { type Kinds, lacksAll, wrongKind } from '../../src/api/shapes.ts';
import { exists } from '../../src/base/files.ts';
import { pathFromVariable, xdgFolder } from '../../src/base/places.ts';
import { shellLine } from '../../src/base/shell.ts';
import { foldersAbove, projectFolders } from '../common/project.ts';
import { inspect, runner } from './cli.ts';
import { displaced, opencodeSwitches, overruledBy, toolLimit } from './permissions.ts';
import { project } from './project.ts';

const NAMES = ['opencode.json', 'opencode.jsonc'];
const LOCAL: Kinds = { command: 'a list of strings', environment: 'a table of strings' };
const REMOTE: Kinds = { url: 'a string', headers: 'a table of strings' };

export const opencode: Adapter = {
  name: 'opencode',
  description: 'opencode',
  markers: ['OPENCODE'],
  program: 'opencode',
  runner,
  proven: true,
  inspect,
  project,
  folder(host) {
    const named = pathFromVariable(host, 'ACB_OPENCODE_CONFIG');
    return named ? dirname(named) : join(xdgFolder(host, 'XDG_CONFIG_HOME') ?? join(host.home, '.config'), 'opencode');
  },
  records(host) {
    const data = xdgFolder(host, 'XDG_DATA_HOME') ?? join(host.home, '.local', 'share');
    const state = xdgFolder(host, 'XDG_STATE_HOME') ?? join(host.home, '.local', 'state');
    const moved = host.env.OPENCODE_DB && resolve(data, 'opencode', host.env.OPENCODE_DB);
    return [join(data, 'opencode'), join(state, 'opencode'), ...(moved ? [moved, `${moved}-wal`] : [])];
  },
  layout(host) {
    const folder = opencode.folder(host);
    const target =
      pathFromVariable(host, 'ACB_OPENCODE_CONFIG') ?? configsIn(folder).find(exists) ?? join(folder, 'opencode.json');
    const extra = pathFromVariable(host, 'OPENCODE_CONFIG');
    const own = [join(folder, 'config.json'), ...configsIn(folder), target, ...(extra ? [extra] : [])];
    const later = [...searchedFolders(host), ...extensionFolders(host)].flatMap(configsIn);
    const layer = (path: string): Layer => ({
      file: { path, format: 'jsonc', vital: true },
      key: ['mcp'],
      own: own.includes(path),
    });
    const layers = [...new Set([...own, ...later])].map(layer);
    const files = layers.map(({ file }) => file);
    return {
      skills: join(folder, 'skills'),
      // Which copy of a name wins varies from run to run.
      rivalSkills: [
        join(folder, 'skill'),
        ...[...extensionFolders(host), ...borrowedFolders(host)].map((each) => join(each, 'skills')),
      ],
      sharedSkills: [
        join(folder, 'skill'),
        ...['.opencode', ...borrowedNames(host)].map((name) => join(host.home, name, 'skills')),
      ],
      instructions: {
        path: join(folder, 'AGENTS.md'),
        fallbacks:
          host.env.OPENCODE_DISABLE_CLAUDE_CODE || host.env.OPENCODE_DISABLE_CLAUDE_CODE_PROMPT
            ? []
            : [join(host.home, '.claude', 'CLAUDE.md')],
      },
      ignoredSkills: (name) => ['command', 'commands'].map((each) => join(folder, each, `${name}.md`)),
      target: layer(target),
      layers,
      ignoredLayers: [{ ...layer(target), key: ['mcpServers'] }],
      switches: (read, present) => opencodeSwitches(files, read, present),
      toolLimits: (read, server) => [
        toolLimit(
          files.filter(({ path }) => own.includes(path)),
          read,
          server,
        ),
      ],
      rules: {
        type: 'table',
        file: layer(target).file,
        otherFiles: files.filter(({ path }) => path !== target && own.includes(path)),
        key: ['permission', 'bash'],
        spell: (command) => (/[*?]|\{(env|file):/.test(command.join()) ? undefined : shellLine(command)),
        overruledBy: (read, command) => overruledBy(files, read, command),
        displaces: (read, file) => displaced(files, file, read),
      },
      dialect: {
        argv: 'list',
        merge: 'keys',
        envKey: 'environment',
        headersKey: 'headers',
        local: { type: 'local' },
        remote: (url) => ({ type: 'remote', url }),
        honoursEnabled: true,
        refuses,
        strict: 'each',
        expands: /\{(env|file):/,
        vocabulary: {
          references: /\{(?:env:(?<name>[A-Za-z_]\w*)|file:(?<file>[^}]+))\}/g,
          keys: { cwd: 'cwd', oauth: 'oauth' },
        },
      },
    };
  },
};

function refuses(entry: Table): string | undefined {
  if (entry.type !== 'local' && entry.type !== 'remote') return '`type` must be "local" or "remote"';
  const [main, kinds] = entry.type === 'local' ? ['command', LOCAL] : ['url', REMOTE];
  return lacksAll(entry, main) ?? wrongKind(entry, { ...kinds, enabled: 'true or false', timeout: 'a number' });
}

/** Outside a repository, opencode looks all the way up. */
function searchedFolders(host: Host): string[] {
  return projectFolders(host, foldersAbove(host));
}

function configsIn(folder: string): string[] {
  return NAMES.map((name) => join(folder, name));
}

function extensionFolders(host: Host): string[] {
  const named = pathFromVariable(host, 'OPENCODE_CONFIG_DIR');
  return [...[...searchedFolders(host), host.home].map((each) => join(each, '.opencode')), ...(named ? [named] : [])];
}

/** Other harnesses' folders, whose skills opencode loads too. */
function borrowedFolders(host: Host): string[] {
  return [host.home, ...searchedFolders(host)].flatMap((each) => borrowedNames(host).map((name) => join(each, name)));
}

function borrowedNames({ env }: Host): string[] {
  if (env.OPENCODE_DISABLE_EXTERNAL_SKILLS) return [];
  return env.OPENCODE_DISABLE_CLAUDE_CODE || env.OPENCODE_DISABLE_CLAUDE_CODE_SKILLS
    ? ['.agents']
    : ['.agents', '.claude'];
}
