// Remarks on a credential's variable in a server's command. They change no verdict.

import { basename } from 'node:path';
import { requiredBy } from '../api/registry.ts';
import { orFault } from '../base/errors.ts';
import { partOf } from '../broker/credentials.ts';
import { variablesLentTo } from '../broker/start.ts';
import { referencesIn } from '../manifest/expand.ts';
import type { Desired, Wanted } from '../wiring/desired.ts';
import { auditCheck, type Check, type Fault } from './check.ts';

/** These fill in a variable themselves. */
const EXPANDING = /^((ba|z|da|k)?sh|mcp-remote(@.*)?)$/;

export function argumentChecks(desired: Desired): Check[] {
  return desired.wanted.flatMap((wanted) => {
    const { id } = wanted.capability;
    // What cannot be worked out is reported in the capability's own row.
    const fault = wanted.wiring.server ? orFault(() => faultIn(desired, wanted)) : undefined;
    return !fault || fault instanceof Error ? [] : { ...auditCheck('argument', null, [id], fault), capability: id };
  });
}

function faultIn({ host, registry, manifest }: Desired, { capability }: Wanted): Fault | undefined {
  const credentials = requiredBy(registry, manifest, capability).map((each) => partOf(host, registry, each));
  if (credentials.length === 0) return undefined;
  const part = partOf(host, registry, capability);
  const { command = [], start } = part.spec;
  const named = referencesIn(...command).map(({ name }) => name);
  const used = variablesLentTo(part, credentials).filter(({ variable }) => named.includes(variable));
  const listed = (fields: typeof used) => fields.map(({ variable }) => `\${${variable}}`).join(', ');
  if (!start?.expand) {
    if (used.length === 0 || command.some((word) => EXPANDING.test(basename(word)))) return undefined;
    const detail = `${capability.id} passes ${listed(used)} to its command as written, not the credential's value`;
    return { status: 'warn', detail, fix: 'Add expand = true to its table, unless the program fills that in itself' };
  }
  const secret = used.filter(({ isPublic, asFile }) => !isPublic && !asFile);
  if (secret.length === 0) return undefined;
  const detail = `${capability.id} puts the secret ${listed(secret)} in an argument, which other users of this machine can see`;
  return { status: 'warn', detail, fix: 'If the server can read it from a variable or a file, pass it that way' };
}
