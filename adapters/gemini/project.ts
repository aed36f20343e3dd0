import { dirname, join } from 'node:path';
import type { Host, Layout } from '../../src/api/index.ts';
import { familyProject } from '../common/gemini-family.ts';
import { markOf, trustFile } from './trust.ts';

export function project(host: Host, user: Layout): Layout {
  const settings = user.target.file;
  const marks = trustFile(host, dirname(settings.path));
  const unmarked = {
    detail: 'gemini has yet to trust this folder, so it loads nothing from it',
    fix: `Start gemini in ${host.cwd}, and trust the folder`,
  };
  return {
    ...familyProject(host, user, '.gemini', { path: join(host.cwd, 'GEMINI.md'), imports: true }),
    awaits: (read) => (markOf(host, marks, settings, read) ? undefined : unmarked),
  };
}
