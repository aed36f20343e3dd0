import { expect, test } from 'vitest';
import { CONFIGS } from '../../support/parity.js';
import { RECORD, STORE, typedHome, UNINSTALL } from './support.js';

test('a rotated password comes back in its own places, and the same word elsewhere stays', async () => {
  const config = (password) => {
    const command = process.execPath;
    const mcpServers = {
      address: { command, args: ['a', `postgresql://postgres:${password}@localhost/postgres`] },
      flags: { command, args: ['b', '--user', 'postgres', '--password', password] },
      variables: { command, args: ['c'], env: { PGUSER: 'postgres', PGPASSWORD: password } },
    };
    return JSON.stringify({ mcpServers }, null, 2);
  };
  const home = typedHome({ [CONFIGS.claude]: config('postgres') });
  const run = await home.adopt();
  expect(run.exitCode, run.stdout).toBe(0);
  expect(home.read(RECORD)).not.toContain('postgres:postgres');
  home.write(STORE, home.read(STORE).replaceAll('=postgres', '=made-up-rotated'));
  await home.acb(UNINSTALL);
  expect(home.read(CONFIGS.claude)).toBe(config('made-up-rotated'));
});

test('of two fields that held one value, each comes back as it is now', async () => {
  const token = 'ghp_madeUp9Zx7Cv5Bn3Ml1Kj2Hg4Fd6Sa8Qw0Er';
  const config = (second) => {
    const two = { command: process.execPath, args: ['d', '--token', second], env: { A_KEY: token, B_KEY: second } };
    return JSON.stringify({ mcpServers: { two } }, null, 2);
  };
  const home = typedHome({ [CONFIGS.claude]: config(token) });
  await home.adopt();
  home.write(STORE, home.read(STORE).replace(/^(MCP_TWO__(?!A_KEY)\w+)=.*/gm, '$1=made-up-rotated'));
  await home.acb(UNINSTALL);
  expect(home.read(CONFIGS.claude)).toBe(config('made-up-rotated'));
});
