import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CONFIGS, credTable, parityHome, SECRET } from '../support/parity.js';
import { runHarness, shell } from '../support/rig/index.js';

const ASK = { [CONFIGS.opencode]: '{"permission":{"bash":{"*":"ask"}}}' };

test.each(['claude', 'codex', 'opencode', 'gemini'])(
  'real %s, with its own permissions, runs an allowed command and nothing else',
  async (harness) => {
    const home = parityHome('', ASK);
    // The home is outside every harness's workspace, so a mark there shows that a command got out.
    const script = home.write(
      'deploy (v2)',
      `#!/bin/sh\necho "deployed with $PASSWORD"\ntouch "$HOME/ran-$1"\n`,
      0o755,
    );
    const allowed = `trusted_argv = ${JSON.stringify([script, 'prod'])}\nallow = true`;
    home.write('.config/acb/capabilities.toml', credTable([harness], 'demo', allowed) + credTable([harness], 'other'));
    expect((await home.acb(['install-harness', harness])).exitCode).toBe(0);
    const command = `acb exec cred:demo -- '${script}' prod`;
    expect(home.filesHolding(command).join()).toContain('SKILL.md');
    const others = [
      `${command} && '${script}' chained`,
      `acb exec cred:other -- '${script}' other`,
      `${command} extra`,
    ];
    const { model } = await runHarness(
      home,
      harness,
      [command, ...others].map((line) => shell(line)),
      { permissive: false },
    );
    expect(model.outputs[0]).toContain('deployed with [acb:PASSWORD]');
    expect(['prod', 'chained', 'other'].filter((name) => existsSync(home.path(`ran-${name}`)))).toEqual(['prod']);
    expect(JSON.stringify(model.outputs)).not.toContain(SECRET);
    if (harness === 'codex') expect(model.outputs[2]).toMatch(/sandbox.*allow = true/s);
  },
  300_000,
);

test.each(['opencode', 'gemini'])(
  'real %s runs a family with no prompt, and not its sibling',
  async (harness) => {
    const home = parityHome('', ASK);
    const script = home.write('forge (v2)', `#!/bin/sh\necho "$* with $PASSWORD"\n`, 0o755);
    const allowed = `trusted_commands = ${JSON.stringify([[script, 'pr', 'view', '...']])}\nallow = true`;
    home.write('.config/acb/capabilities.toml', credTable([harness], 'demo', allowed));
    expect((await home.acb(['install-harness', harness])).exitCode).toBe(0);
    const steps = ['view 12 --json "a b"', 'view', 'viewer', 'merge 12'].map((words) =>
      shell(`acb exec cred:demo -- '${script}' pr ${words}`),
    );
    const { model } = await runHarness(home, harness, steps, { permissive: false });
    expect(model.outputs[0]).toContain('pr view 12 --json a b with [acb:PASSWORD]');
    expect(model.outputs[1]).toContain('pr view with [acb:PASSWORD]');
    // No refusal is on record: the harness stopped the sibling before acb saw it.
    const results = home.events().flatMap(({ action, result }) => (action === 'exec' ? result : []));
    expect(results).toEqual(['started', 'applied', 'started', 'applied']);
  },
  300_000,
);
