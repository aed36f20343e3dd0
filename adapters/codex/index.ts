import { basename, dirname, join } from 'node:path';
import type { Adapter, ConfigFile, Layer, Reader, Switch } from '../../src/api/index.ts';
import { type Kinds, lacksAll, SPLIT_COMMAND, USUAL_DIALECT, wrongKind } from '../../src/api/shapes.ts';
import { pathFromVariable } from '../../src/base/places.ts';
import { type Table, tablesIn } from '../../src/base/values.ts';
import { projectFolders } from '../common/project.ts';
import { inspect, runner } from './cli.ts';
import { codexWithholds } from './environment.ts';
import { project, trustsFolder } from './project.ts';
import { codexConfinement, codexSandbox } from './sandbox.ts';

const LOCAL: Kinds = { ...SPLIT_COMMAND, env: 'a table of strings', env_vars: 'a list', cwd: 'a string' };
const REMOTE: Kinds = {
  url: 'a string',
  bearer_token_env_var: 'a string',
  http_headers: 'a table of strings',
  env_http_headers: 'a table of strings',
};
const EITHER: Kinds = { enabled: 'true or false', startup_timeout_sec: 'a number', tool_timeout_sec: 'a number' };

export const codex: Adapter = {
  name: 'codex',
  description: 'Codex',
  markers: ['CODEX_THREAD_ID', 'CODEX_SESSION_ID'],
  program: 'codex',
  runner,
  proven: true,
  inspect,
  project,
  passes: (name) => /^(HOME|LANG|LC_ALL|LOGNAME|PATH|SHELL|TERM|TMPDIR|TZ|USER)$/.test(name),
  loginShell: true,
  sandboxSigns: { ask: 'sandbox_permissions: "require_escalated"' },
  folder: (host) =>
    pathFromVariable(host, 'ACB_CODEX_HOME') ?? pathFromVariable(host, 'CODEX_HOME') ?? join(host.home, '.codex'),
  records: (host) => [pathFromVariable(host, 'CODEX_SQLITE_HOME') ?? codex.folder(host)],
  layout(host) {
    const folder = codex.folder(host);
    const skills = join(folder, 'skills');
    const config: ConfigFile = { path: join(folder, 'config.toml'), format: 'toml' };
    const target: Layer = { file: config, key: ['mcp_servers'], own: true };
    const isTrusted = (read: Reader) => trustsFolder(host, config, read);
    const projectLayers = projectFolders(host)
      .map((each) => join(each, '.codex', 'config.toml'))
      .filter((path) => path !== config.path)
      .map((path): Layer => ({ file: { path, format: 'toml', vital: true }, key: target.key, applies: isTrusted }));
    const configs = (read: Reader) =>
      [config, ...(isTrusted(read) ? projectLayers : []).map(({ file }) => file)] as const;
    return {
      skills,
      // Codex lists every copy of a name, so none hides another.
      rivalSkills: [],
      sharedSkills: [join(host.home, '.agents', 'skills')],
      instructions: { path: join(folder, 'AGENTS.md'), hiddenBy: [join(folder, 'AGENTS.override.md')] },
      ignoredSkills: (name) => [join(folder, 'prompts', `${name}.md`)],
      target,
      layers: [target, ...projectLayers],
      ignoredLayers: [{ file: config, key: ['mcpServers'] }],
      switches: (read) =>
        tablesIn(read(config, 'skills', 'config')).flatMap(({ path, name, enabled }): Switch[] => {
          const isOurs = typeof path === 'string' && dirname(dirname(path)) === skills;
          const named = isOurs ? basename(dirname(path)) : name;
          if (enabled !== false || typeof named !== 'string') return [];
          return [{ part: 'skill', names: [named], path: config.path, setting: 'skills.config' }];
        }),
      // A rule matches a prefix, and acb itself refuses any word after an exact command.
      rules: {
        type: 'files',
        folder: join(folder, 'rules'),
        extension: '.rules',
        spell: prefixRules,
        spellFamilies: prefixRules,
      },
      withholds: (read, names) => codexWithholds(configs(read), read, names),
      sandbox: (read) => codexSandbox(host, configs, read),
      confinement: codexConfinement(host, configs),
      dialect: {
        ...USUAL_DIALECT,
        merge: 'keys',
        headersKey: 'http_headers',
        honoursEnabled: true,
        forwardsKey: 'env_vars',

        refuses,
        strict: 'merged',
        vocabulary: {
          keys: {
            cwd: 'cwd',
            enabled_tools: 'allow-tools',
            disabled_tools: 'deny-tools',
            tools: 'tool-table',
            bearer_token_env_var: 'bearer-variable',
            env_http_headers: 'header-variables',
            http_headers_helper: 'headers-command',
            auth: 'oauth',
            oauth: 'oauth',
            oauth_resource: 'oauth',
            scopes: 'oauth',
            default_tools_approval_mode: 'harmless',
            supports_parallel_tool_calls: 'harmless',
          },
        },
      },
    };
  },
};

function refuses(entry: Table): string | undefined {
  const [main, own, other] = entry.command === undefined ? ['url', REMOTE, LOCAL] : ['command', LOCAL, REMOTE];
  const stray = [...Object.keys(other), 'bearer_token'].find((key) => entry[key] !== undefined);
  const clash = stray && `\`${stray}\` does not go with \`${main}\``;
  return lacksAll(entry, 'command', 'url') ?? clash ?? wrongKind(entry, { ...own, ...EITHER });
}

function prefixRules(commands: readonly (readonly string[])[]): string {
  return commands.map((words) => `prefix_rule(pattern=${JSON.stringify(words)}, decision="allow")\n`).join('');
}
