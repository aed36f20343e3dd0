import { dirname, join } from 'node:path';
import type { Adapter } from '../src/parity/adapter.ts';
import { pathFromVariable, xdgFolder } from '../src/places.ts';

export const opencode: Adapter = {
  name: 'opencode',
  description: 'opencode',
  markers: ['OPENCODE'],
  folder(host) {
    const named = pathFromVariable(host, 'ACB_OPENCODE_CONFIG');
    return named ? dirname(named) : join(xdgFolder(host, 'XDG_CONFIG_HOME') ?? join(host.home, '.config'), 'opencode');
  },
};
