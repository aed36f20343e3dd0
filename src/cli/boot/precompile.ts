// Writes each pack's compiled form for the Node that runs this.
import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import type { Script } from 'node:vm';
import { cachePath, compile, PACKS } from './pack.ts';
import { start } from './start.ts';

const REHEARSAL = `
[capability."cred:rehearsal"] # A made-up value
description = "What a manifest often holds"
harnesses = ["claude"]
source = "env"
from_env = "REHEARSAL"
field = "token"
inject = { token = "API_TOKEN" }
timeout_seconds = 60

[capability."cred:unused"]
harnesses = ["claude"]
vault = "kv/unused"
fields = ["token"]

[capability."e2e:chromium"]
harnesses = ["claude"]
`;

// In acb's own folder: a home is a place that plugins are loaded from.
const home = mkdtempSync(join(__dirname, 'rehearsal-'));
process.on('exit', () => rmSync(home, { recursive: true, force: true, maxRetries: 3 }));

const [first = '', ...others] = Object.keys(PACKS);
for (const pack of others) save(pack, compileWhole(pack));

// Loading compiled code takes time too, so the pack that every run loads keeps only the functions that an exec calls.
const rehearsed = compile(`${first}.cjs`);
process.prependListener('exit', () => {
  save(first, rehearsed);
  // Where the exec fails, less is compiled, and acb only starts more slowly.
  process.exitCode = 0;
});
stageExec();
start('./acb-main.cjs', (pack) => (pack === first ? rehearsed : compile(`${pack}.cjs`)));

function compileWhole(pack: string): Script {
  // The flag must be back as it was, or V8 rejects the result.
  setFlagsFromString('--no-lazy');
  const script = compile(`${pack}.cjs`);
  setFlagsFromString('--lazy');
  return script;
}

/** Nothing of the caller's is in reach: no variable, manifest, plugin or log. */
function stageExec(): void {
  const manifest = join(home, 'capabilities.toml');
  writeFileSync(manifest, REHEARSAL);
  for (const name of Object.keys(process.env)) if (!/^SystemRoot$/i.test(name)) delete process.env[name];
  Object.assign(process.env, { HOME: home, USERPROFILE: home, TMPDIR: home, REHEARSAL: 'made-up-for-a-rehearsal' });
  const words = ['exec', '-m', manifest, 'cred:rehearsal', '--', process.execPath, '--version'];
  process.argv.splice(1, Infinity, join(__dirname, 'acb.cjs'), ...words);
}

function save(pack: string, script: Script): void {
  const staged = join(home, pack);
  // V8 would run a torn file without checking it.
  writeFileSync(staged, script.createCachedData(), { flush: true });
  renameSync(staged, cachePath(pack));
}
