import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

/** Writes the declarations that a plugin's author imports. zod is bundled, so its one type that they need is made opaque. */
export function emitTypes(root, folder) {
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', join(root, 'tsconfig.types.json'), '--outDir', folder], {
    stdio: 'inherit',
  });
  for (const name of readdirSync(folder, { recursive: true }).filter((each) => each.endsWith('.d.ts'))) {
    const path = join(folder, name);
    const schema = `./${relative(dirname(path), join(folder, 'schema.js')).replaceAll('\\', '/')}`;
    writeFileSync(path, readFileSync(path, 'utf8').replaceAll("'zod/mini'", `'${schema}'`));
  }
  writeFileSync(join(folder, 'schema.d.ts'), 'export interface ZodMiniType {\n  readonly _zod: unknown;\n}\n');
}
