import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { ACB, ROOT, run } from './run.js';

const BROWSER = 'e2e:chromium';

/** Shows the main job on the example manifest, in a home that is then removed. A step that goes wrong throws. */
export function tour() {
  const home = mkdtempSync(join(tmpdir(), 'acb-tour-'));
  try {
    const place = { cwd: home, env: furnish(home) };
    const step = (text, args, expected = 0) => {
      console.log(`\n# ${text}\n$ acb ${args.map((word) => (word.includes(' ') ? `'${word}'` : word)).join(' ')}`);
      const status = run([...ACB, ...args], place);
      if (status !== expected)
        throw new Error(`acb ${args[0]} exited with ${status}, and the tour expects ${expected}`);
    };
    console.log('A tour of acb on capabilities.toml, in a throw-away home. Your own files are not touched.');
    dropMissingBrowser(place);
    step('Three harnesses, and none has what the manifest lists.', ['doctor'], 1);
    step('Close the gaps. Without --apply this only shows the changes.', ['reconcile', '--apply']);
    step('Check again.', ['doctor']);
    const command = ['sh', '-c', 'echo "$API_TOKEN has ${#API_TOKEN} characters"'];
    step('Lend a credential to one command. It gets the value; its output does not.', [
      'exec',
      'cred:demo',
      '--',
      ...command,
    ]);
    console.log('\nThat is the main job. For every verb: npm start -- --help');
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

const manifestIn = (home) => join(home, '.config/acb/capabilities.toml');

/** Gives the environment to run in. It is built from nothing, since a variable such as CODEX_HOME leads to real files. */
function furnish(home) {
  for (const folder of ['.claude', '.codex', '.config/opencode', '.config/acb', 'bin']) {
    mkdirSync(join(home, folder), { recursive: true });
  }
  writeFileSync(manifestIn(home), readFileSync(join(ROOT, 'capabilities.toml')));
  symlinkSync(ACB[1], join(home, 'bin/acb'));
  const { PATH, TERM, LANG, NO_COLOR, TMPDIR, USER, XDG_CACHE_HOME, PLAYWRIGHT_BROWSERS_PATH } = process.env;
  const cache =
    process.platform === 'darwin' ? join(homedir(), 'Library/Caches') : XDG_CACHE_HOME || join(homedir(), '.cache');
  return {
    ...{ TERM, LANG, NO_COLOR, TMPDIR, USER },
    HOME: home,
    XDG_CONFIG_HOME: join(home, '.config'),
    PATH: [join(home, 'bin'), PATH].join(delimiter),
    PLAYWRIGHT_BROWSERS_PATH: PLAYWRIGHT_BROWSERS_PATH || join(cache, 'ms-playwright'),
    DEMO_TOKEN: `demo-${randomUUID()}`,
  };
}

// acb itself is asked, so that the tour cannot disagree with it on where browsers are.
function dropMissingBrowser(place) {
  const [node, entry] = ACB;
  const { status, stdout } = spawnSync(node, [entry, 'exec', '--json', BROWSER, '--', node, '--version'], place);
  if (status === 0 || !stdout.includes('E2E_UNAVAILABLE')) return;
  console.log(`This machine has no Chromium, so the tour leaves out ${BROWSER}.`);
  const manifest = manifestIn(place.cwd);
  const tables = readFileSync(manifest, 'utf8').split(/^(?=\[)/m);
  writeFileSync(manifest, tables.filter((table) => !table.startsWith(`[capability."${BROWSER}"]`)).join(''));
}
