// Bundles the CLI into dist/: a small starter for each program, and one chunk for each lazily loaded part.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { thirdPartyNotices } from './steps/notices.js';
import { packChunks } from './steps/pack.js';
import { emitTypes } from './steps/types.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

const PROGRAMS = {
  acb: 'src/cli/main.ts',
  'browser-trial': 'providers/e2e/trial.ts',
  'mcp-bridge': 'providers/mcp/bridge-main.ts',
  'vault-revoke': 'providers/cred/vault/revoke-main.ts',
  guard: 'src/exec/tree/guard-main.ts',
  'windows-gate': 'src/exec/tree/windows/gate-main.ts',
  'windows-guard': 'src/exec/tree/windows/guard-main.ts',
};

// node-vault gets acb's transport and only its plain calls are used, so all that it requires but `events` is left out.
const slimNodeVault = {
  name: 'slim-node-vault',
  setup(bundler) {
    bundler.onResolve({ filter: /^(axios|debug|https|mustache|tv4|\.\/commands\.js)$/ }, ({ importer }) =>
      /node_modules.node-vault/.test(importer) ? { path: 'unused', namespace: 'stub' } : undefined,
    );
    bundler.onLoad({ filter: /^unused$/, namespace: 'stub' }, () => ({ contents: 'module.exports = () => {};' }));
  },
};

// The Azure SDK gets acb's transport too, and never opens a browser.
const slimAzure = {
  name: 'slim-azure',
  setup(bundler) {
    bundler.onResolve({ filter: /^(https?-proxy-agent|open)$/ }, ({ importer }) =>
      /node_modules.@(azure|typespec)/.test(importer) ? { path: 'agents', namespace: 'stub' } : undefined,
    );
    const contents = 'export class HttpProxyAgent {} export class HttpsProxyAgent {}';
    bundler.onLoad({ filter: /^agents$/, namespace: 'stub' }, () => ({ contents }));
  },
};

// A shared chunk holds all that anyone uses of a package. The MCP SDK and JSON Schemas use most of zod, so the manifest's
// checks get a copy of their own, a quarter of the size.
const slimZod = {
  name: 'slim-zod',
  setup(bundler) {
    const copy = async ({ path, kind, resolveDir }) => ({
      path: relative(root, (await bundler.resolve(path, { kind, resolveDir })).path),
      namespace: 'slim',
      sideEffects: false,
    });
    bundler.onResolve({ filter: /^zod\/mini$/, namespace: 'file' }, (asked) =>
      asked.importer && !/json-schema\.ts$/.test(asked.importer) ? copy(asked) : undefined,
    );
    bundler.onResolve({ filter: /^\./, namespace: 'slim' }, copy);
    bundler.onLoad({ filter: /./, namespace: 'slim' }, ({ path }) => ({
      contents: readFileSync(resolve(root, path)),
      resolveDir: dirname(resolve(root, path)),
    }));
  },
};

const bundle = await build({
  absWorkingDir: root,
  entryPoints: PROGRAMS,
  entryNames: '[name]-main',
  outdir: dist,
  outExtension: { '.js': '.cjs' },
  chunkNames: '[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  external: ['playwright', 'playwright-core', 'koffi'],
  define: { ACB_VERSION: JSON.stringify(version) },
  plugins: [slimNodeVault, slimAzure, slimZod],
  metafile: true,
  write: false,
});

const { packs, files } = await packChunks(bundle);

rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
for (const [name, text] of files) writeFileSync(join(dist, name), text);
for (const name of Object.keys(PROGRAMS)) await buildStarter('load', name);
await buildStarter('precompile', 'precompile');
writeFileSync(join(dist, 'THIRD-PARTY-NOTICES.txt'), thirdPartyNotices(bundle.metafile));
emitTypes(root, join(dist, 'types'));
execFileSync(process.execPath, [join(dist, 'precompile.cjs')]);
// With a config folder that holds no plugins.
const schema = execFileSync(process.execPath, [join(dist, 'acb.cjs'), 'contract', '--schema'], {
  env: { ...process.env, XDG_CONFIG_HOME: dist },
});
writeFileSync(join(dist, 'capabilities.schema.json'), schema);

async function buildStarter(source, name) {
  const outfile = join(dist, `${name}.cjs`);
  await build({
    absWorkingDir: root,
    entryPoints: [`src/cli/boot/${source}.ts`],
    outfile,
    bundle: true,
    platform: 'node',
    target: 'node20',
    banner: { js: '#!/usr/bin/env node' },
    define: { ACB_PACKS: JSON.stringify(packs), ACB_MAIN: JSON.stringify(`./${name}-main.cjs`) },
  });
  chmodSync(outfile, 0o755);
}
