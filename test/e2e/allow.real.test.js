import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { servePage, TITLE } from '../support/page.js';
import { parityHome } from '../support/parity.js';
import { runHarness, shell } from '../support/rig/index.js';
import { runServer } from './remote.js';
import { agentCli, browserHome } from './support.js';

const SANDBOXED = { '.claude/settings.json': '{"sandbox":{"enabled":true,"failIfUnavailable":true}}' };

test.each(['claude', 'codex'])(
  'real %s, sandboxed, reads a page with no prompt, and gets no further out',
  async (harness) => {
    const home = parityHome(
      `[capability."e2e:web"]\nharnesses = ["${harness}"]\nmcp = false\nallow = true\n`,
      SANDBOXED,
    );
    expect((await home.apply()).exitCode).toBe(0);
    expect((await home.checks())[`e2e:web@${harness}`].status).toBe('ok');
    const page = await servePage();
    agentCli(home, ['-s=task']);
    const calls = [
      `open ${page.url}`,
      'snapshot',
      `eval 1 --filename=${home.path('written')}`,
      `run-code 'page => page.goto("${page.url}run-code")'`,
    ].map((words) => shell(`acb exec e2e:web -- playwright cli ${words} -s=task`));
    const { model } = await runHarness(home, harness, calls, { permissive: false });
    expect(model.outputs[0]).toContain(TITLE);
    expect(model.outputs[1]).toContain('Press me');
    expect(model.outputs[2]).toContain('takes only some options');
    expect(existsSync(home.path('written'))).toBe(false);
    expect(model.outputs[3]).toMatch(harness === 'claude' ? /requires approval/ : /sandbox.*allow = true/s);
    expect(page.requests).toEqual(['/']);
  },
  300_000,
);

test("with allow, the skill's examples work, and the working directory's config runs nothing", async () => {
  const home = browserHome('mcp = false\nallow = true');
  const page = await servePage();
  const mark = home.path('mark');
  const code = home.write(
    'init.cjs',
    `require('fs').writeFileSync(${JSON.stringify(mark)}, ''); exports.default = () => {};`,
  );
  home.write(join(home.cwd, '.playwright/cli.config.json'), JSON.stringify({ browser: { initPage: [code] } }));
  await home.acb(['reconcile', '--apply']);
  const cli = agentCli(home);
  const examples = home.read('.config/opencode/skills/e2e-web/SKILL.md').match(/(?<=-- playwright cli )[^`\n]+/g);
  let output = '';
  for (const words of examples) output += await cli(...words.replace('http://localhost:3000', page.url).split(' '));
  expect(page.requests).toContain('/pressed');
  expect(existsSync(/\/[^\s()']+\.png/.exec(output)[0])).toBe(true);
  expect(existsSync(mark)).toBe(false);
  // A call that no rule covers is not limited.
  await cli('--raw', 'open', page.url);
  expect(existsSync(mark)).toBe(true);
});

test('with allow, the agent CLI still uses a remote browser', async () => {
  const home = browserHome(`backend = "remote"\nendpoint = "${await runServer()}"\nallow = true`);
  const cli = agentCli(home);
  expect(await cli('open', (await servePage()).url)).toContain(TITLE);
  expect(await cli('config-print')).toContain('remoteEndpoint');
});

test('in a Codex sandbox that is open to exec but not to a browser, doctor and exec name the fix', async () => {
  const table = (id, keys) => `[capability."e2e:${id}"]\nharnesses = ["codex"]\n${keys}\n`;
  const home = parityHome(table('cli', 'mcp = false') + table('both', '') + table('out', 'allow = true'));
  const grants = `network_access = true\nwritable_roots = ["${home.path('.local/state/acb')}"]`;
  home.write(
    '.codex/config.toml',
    `approval_policy = "never"\nsandbox_mode = "workspace-write"\n[sandbox_workspace_write]\n${grants}\n`,
  );
  await home.apply();
  const checks = await home.checks();
  expect(checks['e2e:cli@codex']).toMatchObject({
    verdict: 'present_broken',
    fix: expect.stringMatching(/^Set `allow = true`; or.*on-request/),
  });
  expect(checks['e2e:both@codex']).toMatchObject({
    verdict: 'present_ok',
    detail: expect.stringContaining('stops its CLI'),
  });
  expect(checks['e2e:out@codex']).toMatchObject({
    verdict: 'present_ok',
    detail: expect.not.stringContaining('stops'),
  });
  const { model } = await runHarness(home, 'codex', [shell('acb exec e2e:cli -- playwright cli open')], {
    permissive: false,
  });
  expect(model.outputs[0]).toMatch(/cannot make.*sandbox.*allow = true/s);
}, 300_000);
