import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished, vi } from 'vitest';
import { SLAPD } from '../../scripts/steps/parts.js';
import { requireRealTier } from './tier.js';

export const BASE = 'dc=example,dc=test';
export const ACCOUNT = `cn=svc,${BASE}`;

/** A real slapd until the test ends. Its account may read and change everything, so only a relay can stop that. */
export async function startSlapd(password) {
  requireRealTier('slapd');
  const cwd = mkdtempSync('/var/tmp/acb-slapd-');
  const [ca, key, config] = ['cert.pem', 'key.pem', 'slapd.conf'].map((name) => join(cwd, name));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=directory -days 2';
  await execa('openssl', [...request.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', key, '-out', ca]);
  const settings = [
    'include /etc/ldap/schema/core.schema',
    'modulepath /usr/lib/ldap',
    'moduleload back_mdb',
    `TLSCertificateFile ${ca}`,
    `TLSCertificateKeyFile ${key}`,
    'security tls=1',
    'database mdb',
    `suffix ${BASE}`,
    `directory ${cwd}`,
    'dbnosync',
    'access to * by users write by anonymous auth',
  ];
  writeFileSync(config, `${settings.join('\n')}\n`);
  const person = (cn, more) => `dn: cn=${cn},${BASE}\nobjectClass: person\ncn: ${cn}\nsn: ${cn}\n${more}\n`;
  const entries = [
    `dn: ${BASE}\nobjectClass: dcObject\nobjectClass: organization\ndc: example\no: Example\n`,
    person('svc', `userPassword: ${password}\ndescription: was ${password} once`),
    ...[1, 2, 3, 4, 5].map((number) => person(`user${number}`, 'userPassword: theirs')),
  ];
  await execa(SLAPD, ['-T', 'add', '-f', config], { input: entries.join('\n') });

  const probes = [0, 1].map(() => createServer().listen(0, '127.0.0.1'));
  await Promise.all(probes.map((probe) => once(probe, 'listening')));
  const ports = probes.map((probe) => probe.address().port);
  await Promise.all(probes.map((probe) => once(probe.close(), 'close')));
  const [ldap, ldaps] = [`ldap://127.0.0.1:${ports[0]}`, `ldaps://127.0.0.1:${ports[1]}`];
  const server = execa(SLAPD, ['-f', config, '-h', `${ldap} ${ldaps}`, '-d', '0'], { reject: false });
  onTestFinished(async () => {
    server.kill('SIGKILL');
    await server;
    rmSync(cwd, { recursive: true, force: true });
  });
  await vi.waitFor(() => once(connect(ports[1], '127.0.0.1').end(), 'connect'), { timeout: 30_000 });
  return { ldap, ldaps, ca };
}
