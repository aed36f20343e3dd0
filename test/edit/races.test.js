import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { updateFile } from '../../src/edit/update-file.ts';
import { program, scratchFolder } from './processes.js';

const UPDATE = `import { updateFile } from './edit/update-file.ts';
  const [path, name] = process.argv.slice(2);
  const update = (transform) => updateFile(path, transform, { backup: true, now: new Date(), harnessLock: true });`;

const HARNESS = `import * as fs from 'node:fs';
  const path = process.argv[2];
  for (let round = 0; round < 100; await new Promise((wake) => setTimeout(wake, 5))) {
    try { fs.mkdirSync(path + '.lock'); } catch { continue; }
    const seen = fs.readFileSync(path, 'utf8');
    await new Promise((wake) => setTimeout(wake, 3));
    fs.writeFileSync(path + '.tmp', seen + 'harness' + round++ + ' ');
    fs.renameSync(path + '.tmp', path);
    fs.rmdirSync(path + '.lock');
  }`;

function saved(content) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'config'), content);
  return { path: join(folder, 'config'), names: () => readdirSync(folder) };
}

test('20 updates at once, beside a harness that takes its own lock, lose nothing', async () => {
  const { path } = saved('');
  const start = program(`${UPDATE} for (const round of 'abc') await update((text) => text + name + round + ' ');`);
  const runs = [...Array.from({ length: 20 }, (_, index) => start(path, `acb${index}`)), program(HARNESS)(path)];
  expect(await Promise.all(runs.map(({ ended }) => ended))).toEqual(Array(21).fill(0));
  const words = readFileSync(path, 'utf8').trim().split(' ');
  expect([words.length, new Set(words).size]).toEqual([160, 160]);
});

test('SIGKILL leaves the old file or the new, and the next run clears up', async () => {
  const [a, b] = ['a', 'b'].map((letter) => letter.repeat(2e6));
  const { path, names } = saved(a);
  const start = program(`${UPDATE}
    for (;;) { await update((text) => (text[0] === 'a' ? 'b' : 'a').repeat(2e6)); console.log('written'); }`);
  for (let round = 0; round < 12; round++) {
    const { child, spoke, ended } = start(path);
    await spoke;
    await new Promise((wake) => setTimeout(wake, round * 3));
    child.kill('SIGKILL');
    await ended;
    for (const name of names().filter((one) => /^config(\.bak|$)/.test(one))) {
      expect([a, b].includes(readFileSync(join(path, '..', name), 'utf8'))).toBe(true);
    }
  }
  await updateFile(path, (text) => text, { backup: true, now: new Date(), harnessLock: true });
  expect(names().filter((name) => !name.startsWith('config.bak-'))).toEqual(['config']);
});

// A limit on file size fails a write halfway, as a full disk does, and needs no privilege.
test.each([
  ['the new file', 'old', "'x'.repeat(1e5)"],
  ['the backup', 'x'.repeat(1e5), "'new'"],
])('running out of room for %s changes nothing', async (_, old, next) => {
  const { path, names } = saved(old);
  const script = `${UPDATE} await update(() => ${next}).catch((error) => console.log(error.code, error.message));`;
  const { spoke, ended } = program(script, ['sh', '-c', 'ulimit -f 8 && exec "$@"', 'sh'])(path);
  expect(await spoke).toBe(`FILE_ERROR cannot write ${path}: the file would be too large\n`);
  await ended;
  expect([readFileSync(path, 'utf8'), names()]).toEqual([old, ['config']]);
});
