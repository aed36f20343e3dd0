import { expect, test } from 'vitest';
import { hashOf } from '../mcp/support.js';
import { runHarness, shell, tool } from '../support/rig/index.js';
import { approve, cloneOf, KEY, makeProject, projectText, wire } from './support.js';

test.for(['claude', 'codex', 'opencode'])(
  "in %s, a project's server answers in a subfolder of a fresh clone, after approval and not before",
  async (name) => {
    const author = makeProject(projectText([name]));
    await wire(author);
    const home = await cloneOf(author);
    if (name === 'codex') home.write('.codex/config.toml', `[projects."${home.cwd}"]\ntrust_level = "trusted"\n`);
    const inSubfolder = {
      ...home,
      run: (program, args, options) => home.run(program, args, { ...options, cwd: home.sub }),
    };
    const run = async (steps) => {
      const { exitCode, stderr, model } = await runHarness(inSubfolder, name, steps, { servers: ['mcp-api'] });
      expect(exitCode, stderr).toBe(0);
      expect(model.seen()).not.toContain(KEY);
      return model;
    };

    const before = await run([shell('sleep 2')]);
    expect(before.seen()).not.toContain('whoami');
    expect(home.events()).toContainEqual(
      expect.objectContaining({ capability: 'mcp:api', harness: name, result: 'refused' }),
    );
    await approve(home);
    const after = await run([tool('whoami')]);
    expect(after.outputs.join()).toContain(`key [acb:API_KEY] hash ${hashOf(KEY)}`);
  },
);
