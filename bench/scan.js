// Scans 1 GB of transcript for ten credentials, and fails if that takes 200 MB of memory. Run `npm run build` first.
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const [SIZE, LIMIT_MB, CREDENTIALS] = [1e9, 200, 10];
const entry = fileURLToPath(new URL('../dist/acb.cjs', import.meta.url));
const home = mkdtempSync(join(tmpdir(), 'acb-bench-'));

try {
  const names = Array.from({ length: CREDENTIALS }, (_, index) => `SECRET_${index}`);
  const values = Object.fromEntries(names.map((name) => [name, randomBytes(24).toString('base64')]));
  const table = (name) => `[capability."cred:${name}"]\nharnesses = ["claude"]\nsource = "env"\nfrom_env = "${name}"\n`;
  writeFileSync(join(home, 'manifest.toml'), names.map(table).join(''));
  const lastLine = writeTranscript(values.SECRET_0);
  const meter = join(home, 'meter.cjs');
  writeFileSync(meter, "process.on('exit', () => console.error(process.resourceUsage().maxRSS));");

  const began = performance.now();
  const args = ['--require', meter, entry, 'scan', '--json', '-m', 'manifest.toml'];
  const env = { HOME: home, USERPROFILE: home, TMPDIR: home, ...values };
  const { stdout, stderr } = spawnSync(process.execPath, args, { cwd: home, env, encoding: 'utf8' });
  const seconds = (performance.now() - began) / 1000;
  const { bytes, finds } = JSON.parse(stdout);
  const peak = (Number(stderr) * 1024) / 1e6;
  const isFound = finds.length === 1 && finds[0].line === lastLine;
  console.log(`read ${(bytes / 1e9).toFixed(2)} GB in ${seconds.toFixed(1)} s; peak memory ${peak.toFixed(0)} MB`);
  console.log(`the value on the last line was ${isFound ? 'found' : 'NOT FOUND'}`);
  process.exitCode = isFound && bytes >= SIZE && peak < LIMIT_MB ? 0 : 1;
} finally {
  rmSync(home, { recursive: true });
}

/** JSON lines of prose and random base64, then the value. Gives the number of its line. */
function writeTranscript(value) {
  const prose = readFileSync(new URL('../README.md', import.meta.url), 'utf8').split('\n\n');
  const line = (_, index) =>
    JSON.stringify({ text: prose[index % prose.length], data: randomBytes(300).toString('base64') });
  const lines = Array.from({ length: 10_000 }, line);
  const block = Buffer.from(`${lines.join('\n')}\n`);
  const blocks = Math.ceil(SIZE / block.length);
  mkdirSync(join(home, '.claude'));
  const path = join(home, '.claude', 'transcript.jsonl');
  for (let written = 0; written < blocks; written++) appendFileSync(path, block);
  appendFileSync(path, `${JSON.stringify({ text: value })}\n`);
  return blocks * lines.length + 1;
}
