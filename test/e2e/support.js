import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ENTRY, MANIFEST, makeHome, ROOT } from '../support/home.js';
import { connectMcp } from '../support/mcp.js';
import { servePage, TITLE } from '../support/page.js';

export const PLAYWRIGHT_CORE = join(ROOT, 'node_modules/playwright-core');
export const OPENCODE = '.config/opencode/opencode.json';

export const table = (keys = '', id = 'e2e:web') => `[capability."${id}"]\nharnesses = ["opencode"]\n${keys}\n`;

/** A home with opencode in it and one browser capability, `e2e:web`. */
export function browserHome(keys = '', files = {}, options = {}) {
  return makeHome({ [MANIFEST]: table(keys), [OPENCODE]: '{}\n', ...files }, options);
}

/** Wires the capability, and gives doctor's check of it. */
export async function diagnose(home, options) {
  await home.acb(['reconcile', '--apply'], options);
  return check(home, options);
}

export async function check(home, options) {
  const { json, exitCode, stdout, stderr } = await home.json(['doctor'], options);
  return { ...json.checks.find(({ name }) => name === 'e2e:web@opencode'), exitCode, output: stdout + stderr };
}

export const playwright = (home, words, options) =>
  home.acb(['exec', 'e2e:web', '--', 'playwright', ...words], options);

export function startServer(home, words = [], options = {}) {
  return connectMcp(home, [process.execPath, ENTRY, 'exec', 'e2e:web', ...words], options);
}

/** Runs the agent CLI in one session, which is closed when the test ends. Every call must succeed. */
export function agentCli(home, session = []) {
  onTestFinished(() => playwright(home, ['cli', ...session, 'close']));
  return async (...words) => {
    const { exitCode, stdout, stderr } = await playwright(home, ['cli', ...session, ...words]);
    expect(exitCode, stdout + stderr).toBe(0);
    return stdout;
  };
}

export async function expectToBrowse(client) {
  const page = await servePage();
  const { isError, text } = await client.call('browser_navigate', { url: page.url });
  expect(isError, text).toBe(false);
  expect(text).toContain(TITLE);
  expect(page.requests).toContain('/');
}

/** Starts a program that runs until the test ends, and waits for `pattern` in its output. */
export function background(child, pattern) {
  onTestFinished(async () => {
    child.kill();
    await child;
  });
  return new Promise((resolve, reject) => {
    let seen = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        seen += chunk;
        if (pattern.test(seen)) resolve(pattern.exec(seen));
      });
    }
    child.then(() => reject(new Error(`it exited early: ${seen}`)));
  });
}

export const script = (body) => `#!/bin/sh\n${body}\n`;

export const config = (command) =>
  JSON.stringify({ mcp: { playwright: { type: 'local', command, enabled: true } } }, null, 2);
export const commandIn = (home) => JSON.parse(home.read(OPENCODE)).mcp.playwright.command;
