// Bundles the CLI into dist/: one chunk per lazily loaded part, each as CommonJS, which Node starts faster than ESM.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, transform } from 'esbuild';
import { thirdPartyNotices } from './steps/notices.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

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

// esbuild splits only ESM, so the chunks are converted afterwards.
const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    acb: 'src/cli/main.ts',
    'browser-trial': 'providers/e2e/trial.ts',
    'mcp-bridge': 'providers/mcp/bridge-main.ts',
    guard: 'src/exec/tree/guard-main.ts',
    'windows-gate': 'src/exec/tree/windows/gate-main.ts',
    'windows-guard': 'src/exec/tree/windows/guard-main.ts',
  },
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
  plugins: [slimNodeVault, slimAzure],
  metafile: true,
  write: false,
});

rmSync(dist, { recursive: true, force: true });
for (const file of outputFiles) {
  const { code } = await transform(file.text, {
    format: 'cjs',
    target: 'node20',
    supported: { 'dynamic-import': false },
    banner: "'use strict';",
  });
  mkdirSync(dirname(file.path), { recursive: true });
  writeFileSync(file.path, code, { mode: code.startsWith('#!') ? 0o755 : 0o644 });
}
writeFileSync(join(dist, 'THIRD-PARTY-NOTICES.txt'), thirdPartyNotices(metafile));
