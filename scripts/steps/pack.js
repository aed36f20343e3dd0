// Turns esbuild's chunks into the files that src/cli/boot loads.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { transform } from 'esbuild';

/** A pack holds these, with all that they import eagerly and no earlier pack has. */
const PACKS = {
  exec: ['src/cli/main.ts', 'src/cli/verbs/exec.ts'],
  vault: ['providers/cred/vault/secrets.ts'],
  parity: ['src/cli/verbs/doctor.ts', 'src/cli/verbs/reconcile.ts'],
};

/** Gives each pack's chunks by its name, and each file's text by name. */
export async function packChunks({ outputFiles, metafile }) {
  const loose = new Map();
  for (const { path, text } of outputFiles) loose.set(`./${basename(path)}`, await asFactory(text));
  const packs = {};
  const files = new Map();
  for (const [purpose, inputs] of Object.entries(PACKS)) {
    const ids = eagerClosure(metafile, inputs).filter((id) => loose.has(id));
    const text = `({\n${ids.map((id) => `${JSON.stringify(id)}: ${loose.get(id)}`).join(',\n')}\n})\n`;
    const name = `pack-${purpose}-${createHash('sha256').update(text).digest('hex').slice(0, 12)}`;
    packs[name] = ids;
    files.set(`${name}.cjs`, asAscii(text));
    for (const id of ids) loose.delete(id);
  }
  for (const [id, factory] of loose) files.set(id.slice(2), `(${factory})\n`);
  return { packs, files };
}

/** esbuild splits only ESM, which Node starts more slowly, so each chunk is converted. Names stay, for stack traces. */
async function asFactory(text) {
  const { code } = await transform(withPlainExports(text), {
    format: 'cjs',
    target: 'node20',
    supported: { 'dynamic-import': false },
    legalComments: 'none',
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
  });
  return `function (module, require, boot) {\n'use strict';\n${code}}`;
}

/** esbuild would make a getter for each export. Only one that may be assigned to later needs it. */
function withPlainExports(text) {
  return text.replace(/^export \{\n([\w$,\s]+)\};$/m, (_, list) => {
    const assigned = new Set(text.match(/(?<!^var |[\w$.])[\w$]+(?= \S{0,3}= |\+\+|--)|(?<=\+\+|--)[\w$]+/gm));
    const members = list.split(',').map((item) => {
      const [local, name = local] = item.trim().split(' as ');
      const mayChange = assigned.has(local) || new RegExp(`^var ${local.replaceAll('$', '\\$')}[;,]`, 'm').test(text);
      return mayChange ? `get ${name}() { return ${local}; }` : `${name}: ${local}`;
    });
    return `module.exports = { __esModule: true, ${members.join(', ')} };`;
  });
}

/** One wider character, such as esbuild leaves in a regex, makes V8 decode and keep the whole text at twice the size. */
function asAscii(text) {
  return text.replace(/[\u0080-\uffff]/g, (wide) => `\\u${wide.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function eagerClosure({ outputs }, inputs) {
  const paths = new Set(Object.keys(outputs).filter((path) => inputs.some((input) => input in outputs[path].inputs)));
  for (const path of paths) {
    for (const each of outputs[path].imports)
      if (each.kind === 'import-statement' && !each.external) paths.add(each.path);
  }
  return [...paths].map((path) => `./${basename(path)}`);
}
