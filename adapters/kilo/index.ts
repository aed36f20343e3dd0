import { join } from 'node:path';
import type { Adapter } from '../../src/api/index.ts';
import { configHome } from '../common/layout.ts';
import type { Fork } from '../common/opencode-family.ts';
import { forkLayout, forkProject, forkRecords, OPENCODE } from '../common/opencode-family.ts';

const KILO: Fork = {
  name: 'kilo',
  prefix: 'KILO',
  stems: ['kilo', 'opencode'],
  dotFolders: ['.kilocode', '.kilo'],
  folder: (host) => join(configHome(host), 'kilo'),
};

export const kilo: Adapter = {
  name: 'kilo',
  description: 'Kilo CLI',
  markers: ['KILO'],
  program: 'kilo',
  proven: true,
  optIn: true,
  parent: OPENCODE,
  folder: KILO.folder,
  records: (host) => forkRecords(host, KILO),
  layout(host) {
    // opencode's permission rules are not measured here.
    const { rules: _rules, ...layout } = forkLayout(host, KILO);
    return layout;
  },
  project: (host, user) => forkProject(host, user, KILO),
};
