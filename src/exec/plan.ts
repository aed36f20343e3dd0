import type { Capability, Manifest } from '../api/manifest.ts';
import { type Library, requiredBy } from '../api/registry.ts';
import { AcbError } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import { shellLine } from '../base/shell.ts';
import type { Part } from '../broker/credentials.ts';
import { partOf } from '../broker/credentials.ts';
import { requireApproved } from '../policy/approval/require.ts';
import { isSameCommand } from '../policy/trusted-command.ts';
import { type Command, commandOf } from '../process/command.ts';
import { RECEIPT_VARIABLE } from '../secrets/variables.ts';
import { checkNames } from './names.ts';
import { checkReceiptSize } from './receipt.ts';

/** All that is settled before a value is fetched. */
export interface Plan {
  readonly parts: readonly Part[];
  readonly command: Command | undefined;
  /** The shortest that any capability allows. */
  readonly timeoutSeconds: number | undefined;
  readonly hasCredential: boolean;
  /** Every credential asks for it. */
  readonly unmasked: boolean;
}

/** Throws the AcbError with which `acb exec <id>` would refuse, whatever the command. It starts and fetches nothing. */
export function checkCapability(host: Host, library: Library, manifest: Manifest, capability: Capability): void {
  planExec(host, library, manifest, [capability], []);
}

export function planExec(
  host: Host,
  library: Library,
  manifest: Manifest,
  capabilities: readonly Capability[],
  given: readonly string[],
): Plan {
  const named = capabilities.map((capability) => partOf(host, library, capability, given));
  const parts = withRequired(host, library, manifest, named, given);
  requireApproved(
    host,
    manifest,
    'capability',
    parts.map(({ capability }) => capability.id),
  );
  checkCompany(host, parts);
  checkNames(host, parts);
  checkReceiptSize(parts);
  const timeouts = parts.flatMap(({ capability, terms }) => capability.timeoutSeconds ?? terms.timeoutSeconds ?? []);
  const credentials = parts.filter(({ terms }) => terms.fields);
  return {
    parts,
    command: chooseCommand(host, parts, given),
    timeoutSeconds: timeouts.length > 0 ? Math.min(...timeouts) : undefined,
    hasCredential: credentials.length > 0,
    unmasked: credentials.length > 0 && credentials.every(({ terms }) => terms.unmasked),
  };
}

function withRequired(
  host: Host,
  library: Library,
  manifest: Manifest,
  named: readonly Part[],
  given: readonly string[],
): Part[] {
  const required = new Map<string, Part>();
  for (const { capability, terms } of named) {
    for (const credential of requiredBy(library, manifest, capability)) {
      const part = partOf(host, library, credential, terms.command ?? given);
      // `mask = false` is for a terminal program, and a server's output goes to a model.
      required.set(credential.id, { ...part, terms: { ...part.terms, unmasked: false } });
    }
  }
  return [...named.filter(({ capability }) => !required.has(capability.id)), ...required.values()];
}

function checkCompany(host: Host, parts: readonly Part[]): void {
  const ids = parts.map(({ capability }) => capability.id);
  const repeated = ids.find((id, index) => ids.indexOf(id) !== index);
  if (repeated) throw new AcbError('EXEC_ERROR', `${repeated} is named twice`, { hint: 'Name each capability once.' });
  const isolated = parts.find(({ terms }) => terms.isolated)?.capability.id;
  if (isolated && parts.length > 1) {
    throw new AcbError('EXEC_ERROR', `${isolated} cannot be combined with another capability`, {
      hint: `Run it alone: acb exec ${isolated}`,
    });
  }
  if (isolated && host.env[RECEIPT_VARIABLE] !== undefined) {
    throw new AcbError('EXEC_ERROR', `${isolated} cannot run inside another acb exec`, {
      hint: `${RECEIPT_VARIABLE} is set. Run it from outside that command.`,
    });
  }
}

/** The command that satisfies every capability; undefined when the caller gave none and no capability has one. */
export function chooseCommand(host: Host, parts: readonly Part[], given: readonly string[]): Command | undefined {
  const [own, ...others] = parts.flatMap(({ terms }) => (terms.command ? [terms.command] : []));
  if (own && others.some((other) => shellLine(other) !== shellLine(own))) {
    throw new AcbError('EXEC_ERROR', 'these capabilities each have a command of their own', {
      hint: 'Run them one at a time, or give one command after --.',
    });
  }
  let argv = own ?? (given.length > 0 ? given : undefined);
  for (const { capability, terms } of parts) {
    if (!terms.trustedArgv) continue;
    // The refused words are not shown: a shell may have expanded a secret into them.
    if (argv && !isSameCommand(host, argv, terms.trustedArgv)) {
      throw new AcbError('EXEC_ERROR', `${capability.id} may run only the command in its trusted_argv`, {
        hint: `Run: ${shellLine(['acb', 'exec', capability.id, '--', ...terms.trustedArgv])}`,
      });
    }
    argv = terms.trustedArgv;
  }
  return argv && commandOf(host, argv);
}
