import { expect } from 'vitest';
import { keyedTable, keyTable } from '../../mcp/support.js';
import { MANIFEST, makeHome, PROVENANCE } from '../../support/home.js';
import { SECRET } from '../../support/parity.js';

export const broken = (cause) => ({ verdict: 'present_broken', detail: expect.stringContaining(cause) });

/** The live checks of a home that the plain doctor passes. */
export async function live(home) {
  await home.apply();
  const plain = await home.acb(['doctor']);
  expect(plain.exitCode, plain.stdout).toBe(0);
  const { json, exitCode, stdout, stderr } = await home.json(['doctor', '--live']);
  expect(stdout + stderr + home.read(PROVENANCE)).not.toContain(SECRET);
  expect(exitCode).toBe(json.ok ? 0 : 1);
  return { ok: json.ok, ...Object.fromEntries(json.checks.map((check) => [check.name, check])) };
}

export async function wiredHome(name) {
  const home = makeHome(
    { [MANIFEST]: keyedTable('', [name]) + keyTable('', [name]) },
    { env: { DEMO_SOURCE: SECRET } },
  );
  await home.acb(['install-harness', name]);
  return home;
}

export async function liveChecks(home) {
  const { json } = await home.json(['doctor', '--live']);
  return Object.fromEntries(json.checks.map((check) => [check.name, check]));
}
