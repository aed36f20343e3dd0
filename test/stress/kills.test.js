import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { PROVENANCE } from '../support/home.js';
import { browserTable, credTable, parityHome, skillFile, THREE } from '../support/parity.js';
import { LIMIT, report, runUntil, seeded, size, USER_FILES } from './support.js';

const KILLS = size(200, 10);
const VERBS = { apply: ['reconcile', '--apply'], uninstall: ['install-harness', 'all', '--uninstall'] };
const OTHER = { apply: 'uninstall', uninstall: 'apply' };
const MANIFEST = [
  credTable(THREE, 'demo', 'trusted_argv = ["/bin/true"]\nallow = true'),
  browserTable(),
  `[capability."mcp:docs"]\nharnesses = ${JSON.stringify(THREE)}\nurl = "http://127.0.0.1:9/mcp"\n`,
].join('');

test(`after each of ${KILLS} SIGKILLs every file is whole, and the next run converges`, LIMIT, async () => {
  const skills = Object.fromEntries(THREE.slice(1).map((harness) => [skillFile(harness, 'mine'), 'mine']));
  const home = parityHome(MANIFEST, { ...USER_FILES, ...skills, [`${dirname(PROVENANCE)}/.keep`]: '' });
  const folders = ['', '.claude', '.codex', '.codex/skills', '.config/opencode', '.config/opencode/skills'];
  const watched = [dirname(PROVENANCE), ...folders].map(home.path);
  const whole = { uninstall: home.userFiles() };
  const changes = {};
  for (const verb of ['apply', 'uninstall']) {
    changes[verb] = (await runUntil(home, watched, VERBS[verb], Infinity)).seen;
    whole[verb] ??= home.userFiles();
  }
  expect(home.userFiles()).toEqual(whole.uninstall);

  const random = seeded('kills');
  const tally = { killed: 0, writing: 0, between: 0 };
  for (let verb = 'apply', tries = 0; tally.killed < KILLS; tries++) {
    expect(tries, 'most runs ended before their kill').toBeLessThan(KILLS * 10);
    const recorded = home.events().length;
    const moment = 1 + random(changes[verb]);
    const { signal } = await runUntil(home, watched, VERBS[verb], moment);
    const now = home.userFiles();
    const where = `${verb}, killed at change ${moment} of ${changes[verb]}`;
    const files = Object.keys(whole.apply).filter((path) => 'content' in whole.apply[path]);
    const isAs = (state) => (path) => now[path]?.content === state[path]?.content;
    expect(
      files.filter((path) => !isAs(whole.apply)(path) && !isAs(whole.uninstall)(path)),
      where,
    ).toEqual([]);
    if (signal === 'SIGKILL') {
      tally.killed++;
      tally.writing += Number(home.events().slice(recorded).at(-1)?.result === 'started');
      tally.between += Number(!files.every(isAs(whole.apply)) && !files.every(isAs(whole.uninstall)));
    }
    // One time in four the user changes their mind.
    const next = random(4) === 0 ? OTHER[verb] : verb;
    const { exitCode, stdout, stderr } = await home.acb(VERBS[next]);
    expect(exitCode, `${where}\n${stdout}${stderr}`).toBe(0);
    expect(home.userFiles(), `${where}, then ${next}`).toEqual(whole[next]);
    verb = OTHER[next];
  }
  await home.acb(VERBS.uninstall);
  expect(home.userFiles()).toEqual(whole.uninstall);
  expect((await home.acb(['log', '--verify'])).exitCode).toBe(0);
  expect(tally.writing).toBeGreaterThan(0);
  report(
    `${tally.killed} kills: ${tally.writing} after the start was recorded and before the end, ${tally.between} with only some files changed`,
  );
});
