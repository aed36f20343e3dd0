import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { vi } from 'vitest';
import { findPostgres } from '../../scripts/steps/parts.js';
import { requireRealTier } from './tier.js';

const NOBODY = 65534;

/**
 * Starts a real PostgreSQL on a free loopback port, whose superuser logs in with `password`. Call `stop` when done.
 * `tls` is a `{ cert, key }` in PEM, and `hba` replaces pg_hba.conf.
 */
export async function startPostgres({ user = 'app', password, tls, hba }) {
  requireRealTier('PostgreSQL');
  const program = findPostgres();
  if (!program) throw new Error('The tests need a PostgreSQL server. On Debian: sudo apt-get install postgresql');
  const folder = mkdtempSync('/var/tmp/acb-postgres-');
  // It refuses to run as root.
  const owner = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const options = { ...owner, cwd: folder, extendEnv: false, env: { LC_ALL: 'C' } };
  const run = (name, args, more) => execa(join(dirname(program), name), args, { ...options, ...more });
  writeFileSync(join(folder, 'password'), password);
  if (owner.uid) for (const path of [folder, join(folder, 'password')]) chownSync(path, NOBODY, NOBODY);
  await run('initdb', ['-D', 'data', '-U', user, '--pwfile=password', '--auth=scram-sha-256', '--no-sync', '-EUTF8']);
  const files = {
    ...(tls && { 'server.crt': tls.cert, 'server.key': tls.key, 'postgresql.auto.conf': 'ssl = on' }),
    ...(hba && { 'pg_hba.conf': hba }),
  };
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(folder, 'data', name), text, { mode: 0o600 });
    if (owner.uid) chownSync(join(folder, 'data', name), NOBODY, NOBODY);
  }

  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const address = ['-h', '127.0.0.1', '-p', String(port)];
  const server = run('postgres', ['-D', 'data', '-F', '-k', '', ...address], { reject: false });
  const stop = async () => {
    server.kill('SIGINT');
    await server;
    rmSync(folder, { recursive: true, force: true });
  };
  await vi
    .waitFor(() => run('pg_isready', [...address, '-U', user]), { timeout: 30_000 })
    .catch((error) => stop().then(() => Promise.reject(error)));
  return { host: '127.0.0.1', port, user, password, database: 'postgres', stop };
}
