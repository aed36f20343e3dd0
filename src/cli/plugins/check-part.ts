import { AcbError } from '../../errors.ts';
import { valueAt } from '../../values.ts';

const REQUIRED = {
  source: { keys: 'object', fields: 'function', probe: 'function', read: 'function' },
  provider: { keys: 'object', wiring: 'function', probe: 'function', terms: 'function', checkout: 'function' },
  adapter: { markers: 'object', folder: 'function' },
} as const;

/** A plugin is plain JavaScript, so what the types would have caught is caught here, before it can fail elsewhere. */
export function checkPart<Part extends { readonly name: string }>(
  kind: keyof typeof REQUIRED,
  part: Part,
  known: readonly { readonly name: string }[],
): Part {
  const given = Object(part) as Record<string, unknown>;
  const refuse = (reason: string) => new AcbError('PLUGIN_ERROR', reason);
  const { name, keys } = given;
  if (typeof name !== 'string' || !/^[a-z][a-z0-9]{0,31}$/.test(name) || name === 'all') {
    throw refuse(`its ${kind} needs a name of lower-case letters and digits`);
  }
  if (known.some((other) => other.name === name)) throw refuse(`there already is a ${kind} named ${name}`);
  for (const [member, type] of Object.entries({ description: 'string', ...REQUIRED[kind] })) {
    if (typeof given[member] !== type || !given[member])
      throw refuse(`the ${kind} ${name} needs \`${member}\` (${type})`);
  }
  const wrong = Object.keys(keys ?? {}).find((key) => !Object(valueAt(keys, [key]))._zod);
  if (wrong) throw refuse(`the key ${wrong} of ${name} needs a schema from library.keys`);
  return part;
}
