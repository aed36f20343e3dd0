// Turns esbuild's chunks into the files that src/cli/boot loads.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { transform } from 'esbuild';

/** What an exec loads, with all that these import eagerly. */
const PACKED = [
  'src/cli/main.ts',
  'src/cli/verbs/exec.ts',
  'src/exec/tree/posix.ts',
  'providers/cred/vault/secrets.ts',
];

/** Gives the pack's name, and each file's text by name. */
export async function packChunks({ outputFiles, metafile }) {
  const packedNames = eagerClosure(metafile);
  const files = new Map();
  const members = [];
  for (const { path, text } of outputFiles) {
    const name = basename(path);
    const factory = await asFactory(text);
    if (packedNames.has(name)) members.push(`${JSON.stringify(`./${name}`)}: ${factory}`);
    else files.set(name, `(${factory})\n`);
  }
  const text = `({\n${members.join(',\n')}\n})\n`;
  const pack = `pack-${createHash('sha256').update(text).digest('hex').slice(0, 12)}`;
  return { pack, files: files.set(`${pack}.cjs`, text) };
}

/** esbuild splits only ESM, which Node starts more slowly, so each chunk is converted. */
async function asFactory(text) {
  const supported = { 'dynamic-import': false };
  const { code } = await transform(text, { format: 'cjs', target: 'node20', supported, legalComments: 'none' });
  return `function (module, require, boot) {\n'use strict';\n${code}}`;
}

function eagerClosure({ outputs }) {
  const paths = new Set(Object.keys(outputs).filter((path) => PACKED.some((input) => input in outputs[path].inputs)));
  for (const path of paths) {
    for (const each of outputs[path].imports)
      if (each.kind === 'import-statement' && !each.external) paths.add(each.path);
  }
  return new Set([...paths].map((path) => basename(path)));
}
