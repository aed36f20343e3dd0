import { join } from 'node:path';
import type { Adapter } from '../../src/api/index.ts';
import { pathFromVariable } from '../../src/base/places.ts';
import { familyLayout, familyProject } from '../common/gemini-family.ts';
import { inspect, runner } from './cli.ts';

/** It gets no permission rule: Qwen's also match behind any `VAR=value`, and `NODE_OPTIONS` would then run any code. */
export const qwen: Adapter = {
  name: 'qwen',
  description: 'Qwen Code',
  markers: ['QWEN_CODE'],
  program: 'qwen',
  runner,
  proven: true,
  inspect,
  folder: (host) => pathFromVariable(host, 'QWEN_HOME') ?? join(host.home, '.qwen'),
  records: (host) => [pathFromVariable(host, 'QWEN_RUNTIME_DIR') ?? qwen.folder(host)],
  project: (host, user) =>
    familyProject(host, user, '.qwen', {
      path: join(host.cwd, 'QWEN.md'),
      alsoReads: [join(host.cwd, 'AGENTS.md')],
      imports: true,
    }),
  layout: (host) =>
    familyLayout(host, {
      folder: qwen.folder(host),
      projectName: '.qwen',
      contextFiles: ['QWEN.md', 'AGENTS.md'],
      remote: (httpUrl) => ({ httpUrl }),
    }),
};
