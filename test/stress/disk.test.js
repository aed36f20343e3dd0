// What the disk can do to a config, through the built CLI.
import { chmodSync, chownSync, lstatSync, mkdirSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ENTRY, MANIFEST } from '../support/home.js';
import { browserTable, CONFIGS, outcomes, parityHome, SECRET } from '../support/parity.js';
import { asClaudeWrites, report } from './support.js';

const UNINSTALL = ['install-harness', 'all', '--uninstall'];
const WITH_TOKEN = asClaudeWrites({ mcpServers: { mine: { command: 'a', env: { TOKEN: SECRET, T: `\${DEMO}` } } } });
const backupsIn = (home) => readdirSync(home.dir).filter((name) => name.startsWith('.claude.json.bak-'));

test('a chain of links, the mode and the owner stay, through apply and uninstall', async () => {
  const home = parityHome(browserTable(['opencode']), { 'dot/real.json': '{ "theme": "dark" }' });
  const real = home.path('dot/real.json');
  mkdirSync(home.path('ro'));
  symlinkSync('../dot/real.json', home.path('ro/hop.json'));
  symlinkSync('../../ro/hop.json', home.path(CONFIGS.opencode));
  chmodSync(real, 0o640);
  if (process.getuid() === 0) chownSync(real, 1234, 5678);
  const before = home.userFiles();
  const factsOf = ({ mode, uid, gid }) => ({ mode, uid, gid });
  const [facts, hopFolder] = [factsOf(statSync(real)), statSync(home.path('ro')).mtimeMs];

  expect((await home.apply()).exitCode).toBe(0);
  expect(home.read(real)).toContain('e2e-web');
  expect([lstatSync(home.path(CONFIGS.opencode)).isSymbolicLink(), factsOf(statSync(real))]).toEqual([true, facts]);
  await home.acb(UNINSTALL);
  expect([home.userFiles(), factsOf(statSync(real))]).toEqual([before, facts]);
  expect(statSync(home.path('ro')).mtimeMs).toBe(hopFolder);
});

test('a read-only target is reported, and the other harness gets done', async () => {
  const home = parityHome(browserTable(['claude', 'codex']));
  symlinkSync(home.write('store/claude.json', '{}', 0o444), home.path(CONFIGS.claude));
  const run = await home.apply();
  expect([run.exitCode, home.read(CONFIGS.claude)]).toEqual([1, '{}']);
  expect(run.json.actions.filter(({ status }) => status !== 'applied')).toMatchObject([
    { harness: 'claude', status: 'failed', detail: expect.stringContaining('store/claude.json: it is read-only') },
  ]);
  expect(home.read(CONFIGS.codex)).toContain('e2e-web');
});

test('backups are private and bounded, no output shows the token, and no variable is expanded', async () => {
  const home = parityHome('', { [CONFIGS.claude]: WITH_TOKEN }, { env: { DEMO: 'made-up-expansion' } });
  let shown = '';
  for (let round = 0; round < 7; round++) {
    home.write(MANIFEST, browserTable(['claude'], `web${round}`));
    for (const flags of round === 0 ? [[], ['--apply']] : [['--apply']]) {
      shown += (await home.acb(['reconcile', ...flags], { all: true })).all;
    }
  }
  expect(backupsIn(home).map((name) => statSync(home.path(name)).mode & 0o777)).toEqual(Array(5).fill(0o600));
  expect(shown).toContain('e2e-web6');
  expect(shown).not.toContain(SECRET);
  expect(home.filesHolding(SECRET)).toEqual([CONFIGS.claude, ...backupsIn(home)].map(home.path));
  expect(home.filesHolding('made-up-expansion')).toEqual([]);
});

test('a write that runs out of room leaves the old file, and the next run finishes the job', async () => {
  const text = asClaudeWrites({ history: 'x'.repeat(300_000) });
  const home = parityHome(browserTable(['claude']), { [CONFIGS.claude]: text });
  const before = home.userFiles();
  // A limit on file size fails a write halfway, as a full disk does, and needs no privilege.
  const limited = ['-c', 'ulimit -f 128 && exec "$@"', 'sh', process.execPath, ENTRY];
  const { exitCode, stdout } = await home.run('sh', [...limited, 'reconcile', '--apply']);
  expect([exitCode, home.read(CONFIGS.claude) === text]).toEqual([1, true]);
  expect(stdout).toContain('the file would be too large');
  expect(readdirSync(home.dir).filter((name) => name.includes('.json'))).toEqual([CONFIGS.claude]);
  expect(outcomes(await home.apply())).toEqual([expect.stringMatching(/^claude \S+ applied$/)]);
  await home.acb(UNINSTALL);
  expect(home.userFiles()).toEqual(before);
});

test('a 50 MB ~/.claude.json is wired, and given back', async () => {
  const history = Array.from({ length: 100 }, (_, at) => ({ display: `é "${at}" ${'word '.repeat(8)}`, pasted: {} }));
  const projects = Object.fromEntries(Array.from({ length: 4400 }, (_, at) => [`/work/p${at}`, { history }]));
  const text = asClaudeWrites({ projects, mcpServers: {} });
  expect(text.length).toBeGreaterThan(50e6);
  const home = parityHome(browserTable(['claude']), { [CONFIGS.claude]: text });
  const meter = home.write(
    'meter.cjs',
    'process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))',
  );
  const measured = async (...words) => {
    const { exitCode, stderr, durationMs } = await home.run(process.execPath, ['-r', meter, ENTRY, ...words]);
    expect(exitCode, stderr).toBe(0);
    const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr);
    const [seconds, cpu] = [durationMs / 1e3, (userCPUTime + systemCPUTime) / 1e6].map((each) => each.toFixed(1));
    report(`50 MB, ${words.join(' ')}: ${seconds} s, ${cpu} s of CPU, ${Math.round(maxRSS / 1024)} MiB at most`);
  };
  await measured('reconcile');
  await measured('reconcile', '--apply');
  expect(Object.keys(home.readJson(CONFIGS.claude).mcpServers)).toEqual(['e2e-web']);
  await measured(...UNINSTALL);
  expect(home.read(CONFIGS.claude) === text).toBe(true);
});
