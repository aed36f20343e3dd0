import { watch } from 'node:fs';
import { dirname } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PROVENANCE } from '../support/home.js';
import { credTable, parityHome, SECRET } from '../support/parity.js';
import { LIMIT, report, seeded, size } from './support.js';

const EXECS = size(1000, 30);
const AT_ONCE = size(20, 10);

test(`${EXECS} execs, ${AT_ONCE} at a time and some killed, leave one chain that verifies`, LIMIT, async () => {
  const home = parityHome(credTable(), { [`${dirname(PROVENANCE)}/.keep`]: '' });
  const random = seeded('execs');
  const queue = Array.from({ length: EXECS }, (_, index) => ({
    reason: `run ${index}`,
    fuse: random(5) === 0 ? 1 + random(60) : 0,
  }));
  const running = new Map();
  // A doomed run dies so many changes to the state folder after it starts, so that kills fall amid appends.
  const watcher = watch(home.path(dirname(PROVENANCE)), () => {
    for (const [job, run] of running) if (--job.fuse === 0) run.kill('SIGKILL');
  });
  onTestFinished(() => watcher.close());
  const results = [];
  const work = async () => {
    for (let job = queue.shift(); job; job = queue.shift()) {
      job.fuse *= AT_ONCE / 5;
      const run = home.acb(['exec', '--reason', job.reason, 'cred:demo', '--', 'true']);
      running.set(job, run);
      results.push({ reason: job.reason, ...(await run) });
      running.delete(job);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  const survivors = results.filter(({ signal }) => signal !== 'SIGKILL');
  expect(survivors.filter(({ exitCode }) => exitCode !== 0).map(({ stderr }) => stderr)).toEqual([]);

  const { json, exitCode } = await home.json(['log', '--verify'], { maxBuffer: 1e9 });
  expect([exitCode, json.verify.faults]).toEqual([0, []]);
  const recordOf = ({ reason }) =>
    json.events
      .filter(({ purpose }) => purpose === reason)
      .map(({ result }) => result)
      .join();
  expect(new Set(survivors.map(recordOf))).toEqual(new Set(['started,applied']));
  const killed = results.filter((each) => !survivors.includes(each)).map(recordOf);
  expect(killed.length).toBeGreaterThan(0);
  expect(killed.filter((record) => !['', 'started', 'started,applied'].includes(record))).toEqual([]);
  expect(home.filesHolding(SECRET)).toEqual([]);
  const midway = killed.filter((record) => record === 'started').length;
  report(
    `${EXECS} execs, ${killed.length} killed (${midway} between their two records): ${json.events.length} events verify`,
  );
});
