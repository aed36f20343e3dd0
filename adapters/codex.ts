import { basename, dirname, join } from 'node:path';
import type { Adapter, ConfigFile, Layer, Reader, Switch } from '../src/parity/adapter.ts';
import { pathFromVariable } from '../src/places.ts';
import { tablesIn } from '../src/values.ts';
import { codexSandbox } from './codex-sandbox.ts';
import { INSPECTIONS } from './inspect.ts';
import { projectFolders, projectRoot } from './project.ts';
import { codexRunner } from './runners.ts';

export const codex: Adapter = {
  name: 'codex',
  description: 'Codex',
  markers: ['CODEX_THREAD_ID', 'CODEX_SESSION_ID'],
  program: 'codex',
  runner: codexRunner,
  proven: true,
  inspect: INSPECTIONS.codex,
  passes: (name) => /^(HOME|LANG|LC_ALL|LOGNAME|PATH|SHELL|TERM|TMPDIR|TZ|USER)$/.test(name),
  loginShell: true,
  folder: (host) =>
    pathFromVariable(host, 'ACB_CODEX_HOME') ?? pathFromVariable(host, 'CODEX_HOME') ?? join(host.home, '.codex'),
  layout(host) {
    const folder = codex.folder(host);
    const skills = join(folder, 'skills');
    const config: ConfigFile = { path: join(folder, 'config.toml'), format: 'toml' };
    const target: Layer = { file: config, key: ['mcp_servers'], own: true };
    const isTrusted = (read: Reader) =>
      [host.cwd, projectRoot(host)].some((each) => read(config, 'projects', each, 'trust_level') === 'trusted');
    const projectLayers = projectFolders(host)
      .map((each) => join(each, '.codex', 'config.toml'))
      .filter((path) => path !== config.path)
      .map((path): Layer => ({ file: { path, format: 'toml' }, key: target.key, applies: isTrusted }));
    return {
      skills,
      // Codex lists every copy of a name, so none hides another.
      rivalSkills: [],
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
      // A rule matches a prefix, and acb itself refuses any word after the trusted command.
      rules: {
        type: 'files',
        folder: join(folder, 'rules'),
        extension: '.rules',
        spell: (commands) =>
          commands.map((words) => `prefix_rule(pattern=${JSON.stringify(words)}, decision="allow")\n`).join(''),
      },
      sandbox: (read) => codexSandbox(host, config, read),
      dialect: {
        argv: 'split',
        merge: 'keys',
        envKey: 'env',
        headersKey: 'http_headers',
        local: {},
        remote: (url) => ({ url }),
        honoursEnabled: true,
        forwardsKey: 'env_vars',
        strict: true,
      },
    };
  },
};
