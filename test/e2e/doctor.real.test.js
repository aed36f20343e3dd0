import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MANIFEST } from '../support/home.js';
import { browserHome, check, script, table } from './support.js';

test('doctor launches the browser once for all who share it, and leaves nothing behind', async () => {
  const keys = 'executable = "~/counting"';
  const home = browserHome('', { [MANIFEST]: table(keys) + table(keys, 'e2e:twin') });
  const launches = join(home.base, 'launches');
  home.write('counting', script(`echo launch >> ${launches}\nexec chromium "$@"`), 0o755);
  await home.acb(['reconcile', '--apply']);
  writeFileSync(launches, '');
  const before = home.snapshot();
  const { verdict, detail, exitCode } = await check(home);
  expect([verdict, exitCode], detail).toEqual(['present_ok', 0]);
  expect(detail).toMatch(/chromium \d+\.\d+/);
  expect(detail.includes('sandbox is off')).toBe(process.getuid() === 0);
  expect(home.read(launches)).toBe('launch\n');
  expect(home.snapshot()).toEqual(before);
});
