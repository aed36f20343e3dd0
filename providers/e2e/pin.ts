import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Host } from '../../src/api/index.ts';
import { AcbError, reasonOf } from '../../src/base/errors.ts';
import { isFile } from '../../src/base/files.ts';
import { removeFolder } from '../../src/base/folders.ts';
import { withLock } from '../../src/base/lock.ts';
import { findProgram } from '../../src/base/programs.ts';
import { runHelper } from '../../src/process/helper.ts';
import { pinFolder } from './folders.ts';
import { pinnedServer } from './playwright.ts';

const TIMEOUT_MS = 300_000;

/** Installs beside the pin's folder and then renames, so that a folder that exists is complete. */
export async function installPin(pin: string, host: Host): Promise<void> {
  const folder = pinFolder(host, pin);
  const staging = `${folder}+partial`;
  const install = async () => {
    if (isFile(pinnedServer(folder))) return;
    try {
      removeFolder(staging);
      mkdirSync(staging);
      writeFileSync(join(staging, 'package.json'), JSON.stringify({ dependencies: { '@playwright/mcp': pin } }));
      await runNpm(pin, host, staging);
      removeFolder(folder);
      renameSync(staging, folder);
    } catch (error) {
      throw error instanceof AcbError ? error : failure(pin, reasonOf(error), `Check ${dirname(folder)}.`);
    } finally {
      removeFolder(staging);
    }
  };
  await withLock(`${folder}+lock`, install, TIMEOUT_MS);
}

async function runNpm(pin: string, host: Host, folder: string): Promise<void> {
  const npm = findProgram(host, 'npm') ?? findProgram(host, join(dirname(host.node), 'npm'));
  if (!npm) throw failure(pin, 'npm is not on PATH', "Install npm, or remove `pin` to use acb's own Playwright.");
  const quiet = ['--no-audit', '--no-fund', '--no-update-notifier', '--no-package-lock', '--fetch-retries=0'];
  const argv = [npm, 'install', '--prefix', folder, '--no-global', '--ignore-scripts', ...quiet];
  const result = await runHelper({ argv, cwd: folder, env: host.env, seconds: TIMEOUT_MS / 1000 });
  if (result.outcome === 'ok' && isFile(pinnedServer(folder))) return;
  // npm's own words may quote a registry's address with its token.
  const code = /^npm (?:error|ERR!) code (\w+)$/m.exec(result.stderr)?.[1];
  if (code === 'ETARGET' || code === 'E404') {
    throw failure(pin, 'the registry has no such version', 'Choose one from `npm view @playwright/mcp versions`.');
  }
  const cause = result.outcome === 'late' ? 'npm did not finish in time' : `npm failed${code ? ` (${code})` : ''}`;
  throw failure(pin, cause, "Check that npm reaches its registry, or remove `pin` to use acb's own Playwright.");
}

function failure(pin: string, cause: string, hint: string): AcbError {
  return new AcbError('E2E_UNAVAILABLE', `cannot install @playwright/mcp ${pin}: ${cause}`, { hint });
}
