import { expect, test } from 'vitest';
import { makeHome } from '../support/home.js';

test('the overview gives each verb one line of at most 100 columns', async () => {
  const home = makeHome();
  const { stdout } = await home.acb(['--help']);
  const verbs = (await home.json(['contract'])).json.commands.map(({ name }) => name);
  expect(stdout.match(/(?<=^ {2})\S+/gm)).toEqual(verbs);
  expect(stdout.split('\n').filter((line) => line.length > 100)).toEqual([]);
});

test.each([
  [[], 'Set up and check:'],
  [['docter'], "unknown verb 'docter'\nDid you mean doctor?"],
  [['-v'], 'Did you mean --version?'],
  [['reconcile', '--dry-run'], 'without --apply, reconcile changes nothing'],
  [['install-harness', 'all', '--apply'], 'applies at once'],
  [['install-harness'], 'For example: acb install-harness all'],
  [['doctor', 'claude'], 'For example: acb doctor --harness'],
  [['run', 'say', 'hello'], 'one argument, in quotes'],
  [['exec'], '<id...> [-- <command...>]'],
])('%j is refused with the way on', async (words, hint) => {
  expect(await makeHome().acb(words)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(hint) });
});
