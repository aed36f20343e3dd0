import { usageError } from '../../base/errors.ts';
import type { Call } from '../call.ts';
import { candidates } from '../completion/candidates.ts';
import { SCRIPTS } from '../completion/scripts.ts';

export function run(call: Call): number {
  const [shell = ''] = call.words;
  const script = Object.hasOwn(SCRIPTS, shell) ? SCRIPTS[shell] : undefined;
  if (script === undefined) {
    const hint = `Use one of: ${Object.keys(SCRIPTS).join(', ')}.`;
    throw usageError(`unknown shell ${JSON.stringify(shell)}`, hint);
  }
  const lines = call.command ? candidates(call, call.command) : script.split('\n');
  call.out.result({ ok: true, shell, text: lines.join('\n') }, () => lines);
  return 0;
}
