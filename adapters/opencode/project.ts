import { join } from 'node:path';
import type { Host, Layout } from '../../src/api/index.ts';
import { exists } from '../../src/base/files.ts';
import { projectLayout } from '../common/project.ts';

export function project(host: Host, user: Layout): Layout {
  const configs = ['opencode.json', 'opencode.jsonc'].map((name) => join(host.cwd, name));
  const path = configs.find(exists) ?? join(host.cwd, 'opencode.json');
  const target = { ...user.target, file: { ...user.target.file, path } };
  return projectLayout(
    user,
    {
      skills: join(host.cwd, '.opencode', 'skills'),
      rivalSkills: [user.skills],
      sharedSkills: [join(host.cwd, '.claude', 'skills')],
      instructions: { path: join(host.cwd, 'AGENTS.md'), fallbacks: [join(host.cwd, 'CLAUDE.md')] },
      target,
    },
    configs,
  );
}
