import { isAbsolute } from 'node:path';
import type { Field, Origin, Problem } from '../../src/api/index.ts';
import { quoted, suggest } from '../../src/manifest/table.ts';
import { VARIABLE_NAME } from '../../src/secrets/variables.ts';
import { type CredSettings, VARIABLE_RULE } from './settings.ts';

/** Faults in how a credential's fields are named and delivered. */
export function fieldProblems(settings: CredSettings, fields: readonly Field[]): Problem[] {
  const names = fields.map(({ name }) => name);
  const problems: Problem[] = [];
  const mentions = { inject: Object.keys(settings.inject ?? {}), public: settings.public, files: settings.files };
  for (const [key, mentioned] of Object.entries(mentions)) {
    const stray = mentioned?.find((name) => !names.includes(name));
    if (stray === undefined) continue;
    const hint = suggest(stray, names) ?? `Its fields: ${names.map(quoted).join(', ')}.`;
    problems.push({ key, message: `${key} names a field that this credential does not have`, hint });
  }
  const owners = new Map<string, string>();
  for (const { name, variable } of fields) {
    const owner = owners.get(variable);
    if (!VARIABLE_NAME.test(variable)) {
      const hint = `Name its variable with inject: ${VARIABLE_RULE}.`;
      problems.push({ message: `the field ${quoted(name)} does not make a valid variable name`, hint });
    } else if (owner !== undefined) {
      const message = `the fields ${quoted(owner)} and ${quoted(name)} would go into the same variable`;
      problems.push({ key: 'inject', message, hint: 'List each field once, and give each its own name with inject.' });
    }
    owners.set(variable, name);
  }
  return problems;
}

/** Faults in what a credential lets run. */
export function commandProblems({ trusted_argv, allow }: CredSettings, origin: Origin): Problem[] {
  if (trusted_argv && !isAbsolute(trusted_argv[0] ?? '')) {
    const hint = 'Write the full path, as a word of its own; ~ and variables are not expanded.';
    return [{ key: 'trusted_argv', message: 'trusted_argv must start with an absolute path', hint }];
  }
  if (allow && origin.project) {
    const hint = 'Remove allow: a permission rule is for each user to give, in their own manifest.';
    return [{ key: 'allow', message: "allow is refused in a project's manifest", hint }];
  }
  if (allow && !trusted_argv) {
    const hint = 'Add trusted_argv with the one command to pre-approve, or remove allow.';
    return [{ key: 'allow', message: 'allow needs trusted_argv', hint }];
  }
  if (allow && !origin.inConfig) {
    const hint = "Move the manifest to acb's or the suite's config folder, such as ~/.config/acb, or remove allow.";
    return [{ key: 'allow', message: 'allow works only in a manifest in your own config folder', hint }];
  }
  return [];
}
