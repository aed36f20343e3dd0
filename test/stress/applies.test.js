import { mkdirSync, readFileSync, renameSync, rmdirSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { expect, onTestFinished, test } from 'vitest';
import { CONFIGS, parityHome, THREE } from '../support/parity.js';
import { asClaudeWrites, CLAUDE_STATE, LIMIT, report, seeded, size, USER_FILES } from './support.js';

const ROUNDS = size(50, 2);
const AT_ONCE = size(20, 6);

test(`${ROUNDS} rounds of ${AT_ONCE} applies beside Claude Code's writes lose nothing`, LIMIT, async () => {
  const home = parityHome('', USER_FILES);
  const before = home.userFiles();
  const writer = startWriter(home.path(CONFIGS.claude), seeded('writer'));
  const manifests = Array.from({ length: AT_ONCE }, (_, index) => `../manifests/${index}.toml`);
  const runAll = async (...words) => {
    const runs = await Promise.all(manifests.map((file) => home.acb([...words, '-m', home.path(file)])));
    expect(runs.filter(({ exitCode }) => exitCode !== 0).map(({ stdout, stderr }) => stdout + stderr)).toEqual([]);
  };
  const random = seeded('rounds');
  for (let round = 0; round < ROUNDS; round++) {
    // Each manifest swaps its server for another, so every apply both adds and prunes.
    const wanted = manifests.map((file, index) => {
      const [name, skipped] = [`s${index}-${round}`, THREE[random(6)]];
      const harnesses = THREE.filter((harness) => harness !== skipped);
      home.write(file, `[capability."mcp:${name}"]\nharnesses = ${JSON.stringify(harnesses)}\ncommand = ["cat"]\n`);
      return { name: `mcp-${name}`, harnesses };
    });
    await runAll('reconcile', '--apply');
    for (const [harness, servers] of Object.entries(serversIn(home))) {
      const acbs = wanted.filter(({ harnesses }) => harnesses.includes(harness)).map(({ name }) => name);
      const users = harness === 'claude' ? ['mine'] : ['mine', 'web'];
      expect(Object.keys(servers).sort(), `${harness}, round ${round}`).toEqual([...acbs, ...users].sort());
    }
  }
  await runAll('install-harness', 'all', '--uninstall');
  const history = await writer.stop();
  expect(history.length).toBeGreaterThan(ROUNDS);
  before[home.path(CONFIGS.claude)].content = asClaudeWrites({ ...CLAUDE_STATE, history });
  expect(home.userFiles()).toEqual(before);
  expect((await home.acb(['log', '--verify'])).exitCode).toBe(0);
  report(`${ROUNDS * AT_ONCE} applies and ${history.length} writes by the harness: none lost`);
});

function serversIn(home) {
  const errors = [];
  const opencode = parseJsonc(home.read(CONFIGS.opencode), errors, { allowTrailingComma: true }).mcp;
  expect(errors).toEqual([]);
  return {
    claude: home.readJson(CONFIGS.claude).mcpServers,
    opencode,
    codex: parseToml(home.read(CONFIGS.codex)).mcp_servers,
  };
}

/** Writes as Claude Code does: takes the lock folder, reads, pauses, and renames a whole new file into place. */
function startWriter(path, random) {
  const history = [];
  let isStopped = false;
  const write = async () => {
    while (!isStopped) {
      await sleep(random(60));
      try {
        mkdirSync(`${path}.lock`);
      } catch {
        continue;
      }
      const state = JSON.parse(readFileSync(path, 'utf8'));
      await sleep(random(10));
      state.history.push(history.length);
      writeFileSync(`${path}.tmp`, asClaudeWrites(state));
      renameSync(`${path}.tmp`, path);
      rmdirSync(`${path}.lock`);
      history.push(history.length);
    }
    return history;
  };
  const written = write();
  const stop = () => {
    isStopped = true;
    return written;
  };
  onTestFinished(stop);
  return { stop };
}
