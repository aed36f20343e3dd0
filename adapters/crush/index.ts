import { join } from 'node:path';
import type { Adapter, Dialect } from '../../src/api/index.ts';
import { lacksAll, SPLIT_COMMAND, wrongKind } from '../../src/api/shapes.ts';
import type { Host } from '../../src/base/host.ts';
import { localAppData, pathFromVariable, xdgFolder } from '../../src/base/places.ts';
import { configHome, layoutOf, skillsIn } from '../common/layout.ts';
import { foldersAbove, movedTo, projectLayout } from '../common/project.ts';

export const crush: Adapter = {
  name: 'crush',
  description: 'Crush',
  markers: [],
  program: 'crush',
  proven: true,
  optIn: true,
  folder: (host) => pathFromVariable(host, 'CRUSH_GLOBAL_CONFIG') ?? join(configHome(host), 'crush'),
  // It keeps each project's sessions in that project.
  records: (host) => [dataFolder(host), join(host.cwd, '.crush')],
  layout(host) {
    const folder = crush.folder(host);
    const file = { path: join(folder, 'crush.json'), ...SYNTAX };
    const named = pathFromVariable(host, 'CRUSH_SKILLS_DIR');
    const shared = named ? [] : skillsIn(configHome(host), 'agents');
    const inProject = foldersAbove(host).flatMap((each) => [join(each, 'crush.json'), join(each, '.crush.json')]);
    return layoutOf({
      skills: named ?? join(configHome(host), 'crush', 'skills'),
      sharedSkills: shared,
      strictSkills: true,
      rivalSkills: shared,
      instructions: { path: join(folder, 'CRUSH.md'), listedIn: { file, key: ['options', 'context_paths'] } },
      config: file.path,
      later: [join(dataFolder(host), 'crush.json'), ...inProject],
      key: 'mcp',
      syntax: SYNTAX,
      dialect: DIALECT,
    });
  },
  project: (host, user) =>
    projectLayout(user, {
      lacks: { skills: 'reads no skills from a project' },
      skills: '',
      instructions: { path: join(host.cwd, 'AGENTS.md'), alsoReads: [join(host.cwd, 'CLAUDE.md')] },
      target: movedTo(user, join(host.cwd, 'crush.json')),
    }),
};

const SYNTAX = { format: 'json', vital: true } as const;

const DIALECT: Partial<Dialect> = {
  merge: 'keys',
  local: { type: 'stdio' },
  remote: (url) => ({ type: 'http', url }),
  honoursDisabled: true,
  refuses: (entry) => lacksAll(entry, 'type') ?? lacksAll(entry, 'command', 'url') ?? wrongKind(entry, SPLIT_COMMAND),
  // It fills in variables and headers as a shell would, `$(command)` too, and leaves arguments alone.
  expands: /\$[{(\w]/,
  vocabulary: { unreadable: /\$[(\w]|:-/, keys: { disabled_tools: 'deny-tools' } },
};

function dataFolder(host: Host): string {
  const usual = host.platform === 'win32' ? localAppData(host) : join(host.home, '.local', 'share');
  return pathFromVariable(host, 'CRUSH_GLOBAL_DATA') ?? join(xdgFolder(host, 'XDG_DATA_HOME') ?? usual, 'crush');
}
