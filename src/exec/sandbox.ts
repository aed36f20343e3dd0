import { markedHarnesses } from '../api/callers.ts';
import type { Registry } from '../api/index.ts';
import { AcbError } from '../base/errors.ts';
import type { Host } from '../base/host.ts';

/** How a sandbox's refusal looks at each step. Node's recursive mkdir turns a read-only disk into ENOENT. */
const SIGNS = {
  record: ['EROFS', 'EPERM', 'ENOENT', 'EACCES'],
  fetch: ['EROFS', 'EPERM', 'VAULT_BLOCKED', 'AZURE_BLOCKED'],
};

/** The same error, with the way out added where the calling harness's sandbox is its likely cause. */
export function explainSandbox(host: Host, registry: Registry, error: unknown, step: keyof typeof SIGNS): unknown {
  const harnesses = markedHarnesses(host, registry).map(({ name }) => name);
  if (!(error instanceof AcbError) || harnesses.length === 0) return error;
  const { code, message, extras } = error;
  if (!SIGNS[step].some((sign) => sign === extras.systemCode || sign === code)) return error;
  const hint = [
    `The sandbox of ${harnesses.join(' or ')} is the likely cause.`,
    'To let one command out of it, give the credential a `trusted_argv` and `allow = true` in the manifest, run',
    '`acb reconcile --apply` at a terminal, and call that exact command with no pipe, redirection or VAR= prefix.',
    ...(extras.hint ? [`Otherwise: ${extras.hint}`] : []),
  ];
  return new AcbError(code, message, { ...extras, hint: hint.join('\n'), hintLines: hint, retryable: false });
}
