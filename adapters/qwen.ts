import { join } from 'node:path';
import type { Adapter } from '../src/parity/adapter.ts';
import { pathFromVariable } from '../src/places.ts';
import { familyLayout } from './gemini-family.ts';
import { INSPECTIONS } from './inspect.ts';
import { qwenRunner } from './runners.ts';

/** It gets no permission rule: Qwen's also match behind any `VAR=value`, and `NODE_OPTIONS` would then run any code. */
export const qwen: Adapter = {
  name: 'qwen',
  description: 'Qwen Code',
  markers: ['QWEN_CODE'],
  program: 'qwen',
  runner: qwenRunner,
  proven: true,
  inspect: INSPECTIONS.qwen,
  folder: (host) => pathFromVariable(host, 'QWEN_HOME') ?? join(host.home, '.qwen'),
  records: (host) => [pathFromVariable(host, 'QWEN_RUNTIME_DIR') ?? qwen.folder(host)],
  layout: (host) =>
    familyLayout(host, { folder: qwen.folder(host), projectName: '.qwen', remote: (httpUrl) => ({ httpUrl }) }),
};
