import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parseDocument } from '../../src/edit/document.ts';
import { updateFile } from '../../src/edit/update-file.ts';
import { scratchFolder } from './processes.js';

const OPTIONS = { backup: true, now: new Date('2030-01-02T03:04:05Z') };
const append = (text) => `${text ?? ''}+`;
const read = (path) => fs.readFileSync(path, 'utf8');
const modeOf = (path) => fs.statSync(path).mode & 0o7777;
const neighbours = (path) => fs.readdirSync(dirname(path)).sort();

function saved(content, mode = 0o644) {
  const path = join(scratchFolder(), 'config');
  fs.writeFileSync(path, content, { mode });
  return path;
}

test('a new file gets its folders and mode, and can be deleted', async () => {
  const path = join(scratchFolder(), 'a/b/config');
  expect(await updateFile(path, append, { ...OPTIONS, durable: false })).toEqual({ changed: true });
  expect([read(path), modeOf(path), neighbours(path)]).toEqual(['+', 0o600, ['config']]);
  const { backup } = await updateFile(path, () => undefined, OPTIONS);
  expect([read(backup), neighbours(path)]).toEqual(['+', ['config.bak-20300102T030405.000Z']]);
});

test('no change writes nothing', async () => {
  const path = saved('\uFEFFsame', 0o444);
  const before = fs.statSync(dirname(path), { bigint: true }).mtimeNs;
  expect(await updateFile(path, () => '\uFEFFsame', { ...OPTIONS, harnessLock: true })).toEqual({ changed: false });
  expect(await updateFile(join(dirname(path), 'a/b'), () => undefined, OPTIONS)).toEqual({ changed: false });
  expect(fs.statSync(dirname(path), { bigint: true }).mtimeNs).toBe(before);
});

test('a chain of links, the mode and the owner stay; the backup is private and beside the first link', async () => {
  const real = saved('old');
  fs.chmodSync(real, 0o660);
  if (process.getuid() === 0) fs.chownSync(real, 1234, 5678);
  const { uid, gid } = fs.statSync(real);
  const path = join(scratchFolder(), 'first');
  const hop = join(dirname(path), 'ro/hop');
  fs.mkdirSync(dirname(hop));
  fs.symlinkSync(real, hop);
  fs.symlinkSync('ro/hop', path);
  const { backup } = await updateFile(path, append, { ...OPTIONS, mode: 0o644 });
  expect([fs.readlinkSync(path), fs.readlinkSync(hop), read(real), modeOf(real)]).toEqual([
    'ro/hop',
    real,
    'old+',
    0o660,
  ]);
  expect([fs.statSync(real), fs.statSync(backup)]).toMatchObject([
    { uid, gid },
    { uid, gid },
  ]);
  expect([dirname(backup), read(backup), modeOf(backup)]).toEqual([dirname(path), 'old', 0o600]);
});

test('a link to nothing yet is followed, and a loop is reported', async () => {
  const folder = scratchFolder();
  fs.symlinkSync('dot/real', join(folder, 'link'));
  await updateFile(join(folder, 'link'), append, OPTIONS);
  expect(read(join(folder, 'dot/real'))).toBe('+');
  fs.symlinkSync('loop', join(folder, 'loop'));
  await expect(updateFile(join(folder, 'loop'), append, OPTIONS)).rejects.toThrow('loop');
});

test.each([
  ['read-only', 'old', 0o444, append],
  ['not UTF-8', Buffer.from('caf\xe9', 'latin1'), 0o644, append],
  ['not UTF-8', Buffer.from('{}', 'utf16le'), 0o644, append],
  ['line 1, column 2', '{', 0o644, (text) => parseDocument(text, 'json')],
])('a file is left alone and named: %s', async (reason, content, mode, transform) => {
  const path = saved(content, mode);
  const { message } = await updateFile(path, transform, OPTIONS).catch((error) => error);
  expect(message).toContain(reason);
  expect(message).toContain(path);
  expect([fs.readFileSync(path), neighbours(path)]).toEqual([Buffer.from(content), ['config']]);
});

test("the newest five backups are kept, and the user's own are never pruned", async () => {
  const path = saved('');
  const own = ['config.bak', 'config.bak-2020', 'config.bak-20200101T000000Z', 'config.bak-20200101T000000.000Z.keep'];
  for (const name of own) fs.writeFileSync(join(dirname(path), name), 'mine');
  for (let round = 0; round < 8; round++) await updateFile(path, append, OPTIONS);
  const lengths = () =>
    neighbours(path)
      .filter((name) => !own.includes(name))
      .map((name) => read(join(dirname(path), name)).length);
  expect(lengths()).toEqual([8, 3, 4, 5, 6, 7]);
  const { backup } = await updateFile(path, append, { ...OPTIONS, now: new Date('2001-01-01') });
  expect(lengths()).toEqual([9, 8, 4, 5, 6, 7]);
  expect(neighbours(path)).toEqual(expect.arrayContaining([...own, basename(backup)]));
});

test('a write by another program during the transform is built upon', async () => {
  const path = saved('a');
  const others = ['ab', 'abc'];
  const { backup } = await updateFile(
    path,
    (text) => {
      if (others.length > 0) fs.writeFileSync(path, others.shift());
      return append(text);
    },
    OPTIONS,
  );
  expect([read(path), read(backup), neighbours(path).length]).toEqual(['abc+', 'abc', 2]);
});

test('a file that never stands still is given up on', async () => {
  const path = saved('');
  const restless = () => fs.appendFileSync(path, 'x') ?? 'mine';
  await expect(updateFile(path, restless, OPTIONS)).rejects.toMatchObject({
    code: 'LOCKED',
    extras: { retryable: true },
  });
  expect([read(path), neighbours(path)]).toEqual([expect.stringMatching(/^x+$/), ['config']]);
});

test("the harness's lock is waited for, and cleared once it is stale", async () => {
  const path = saved('a');
  fs.mkdirSync(`${path}.lock`);
  const update = updateFile(path, append, { ...OPTIONS, backup: false, harnessLock: true });
  await new Promise((wake) => setTimeout(wake, 200));
  fs.appendFileSync(path, 'b');
  fs.utimesSync(`${path}.lock`, 1, 1);
  await update;
  expect([read(path), neighbours(path)]).toEqual(['ab+', ['config']]);
});
