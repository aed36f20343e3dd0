import { afterAll, describe, expect, test } from 'vitest';
import { MANIFEST, makeHome } from '../support/home.js';
import { servePage, TITLE } from '../support/page.js';
import { runHarness, shell, tool } from '../support/rig/index.js';
import { startVault } from '../support/vault.js';
import { USER_CONFIGS } from './configs.js';

const HARNESSES = ['claude', 'opencode', 'codex', 'gemini', 'qwen'];
const SECRET = 'made-up-password-90210';
const manifest = `
[capability."cred:svc-bot"]
harnesses = ${JSON.stringify(HARNESSES)}
vault = "kv/agents/svc-bot"
field = "password"
env_prefix = "SVC"

[capability."e2e:chromium"]
harnesses = ${JSON.stringify(HARNESSES)}
`;

const vault = await startVault();
afterAll(vault.stop);
await vault.put('kv/agents/svc-bot', { password: SECRET });
const identity = await vault.appRole({ read: ['kv/agents/svc-bot'] });

async function installedHome(target, files = {}) {
  const home = makeHome({ [MANIFEST]: manifest, '.config/acb/vault.env': identity.file, ...files });
  const { exitCode, stdout, stderr } = await home.acb(['install-harness', target]);
  expect(exitCode, stdout + stderr).toBe(0);
  return home;
}

describe.for(HARNESSES)('%s', (name) => {
  test('after install-harness all, it has the skills, browses, and uses a Vault secret that the model never sees', async () => {
    const home = await installedHome('all');
    const page = await servePage();
    // The page's server stands for the service that the secret is for.
    const use = `console.log("password:", process.env.SVC_PASSWORD); fetch("${page.url}" + process.env.SVC_PASSWORD)`;
    const steps = [shell(`acb exec cred:svc-bot -- node -e '${use}'`), tool('browser_navigate', { url: page.url })];
    const { exitCode, stdout, stderr, model } = await runHarness(home, name, steps, { servers: ['e2e-chromium'] });

    expect(exitCode, stderr).toBe(0);
    const opening = JSON.stringify(model.requests.find(({ tools }) => tools.length > 0).body);
    expect(opening).toContain('cred-svc-bot');
    expect(model.outputs).toEqual([
      expect.stringContaining('password: [acb:SVC_PASSWORD]'),
      expect.stringContaining(TITLE),
    ]);
    expect(page.requests).toContain(`/${SECRET}`);
    for (const hidden of [SECRET, identity.secretId]) expect(model.seen() + stdout + stderr).not.toContain(hidden);
    expect(home.filesHolding(SECRET)).toEqual([]);
    expect(home.events()).toContainEqual(
      expect.objectContaining({ action: 'exec', capability: 'cred:svc-bot', agent: name, result: 'applied' }),
    );
  });

  test("it loads a hand-written config that acb edited, with the user's server and acb's", async () => {
    const home = await installedHome(name, USER_CONFIGS[name]);
    const [[file, before]] = Object.entries(USER_CONFIGS[name]);
    expect(home.read(file)).toContain('e2e-chromium');
    for (const line of before.split('\n')) expect(home.read(file)).toContain(line.replace(/,? \/[/*] keep.*/, ''));
    for (const comment of before.match(/(\/\/|#) .*/g) ?? []) expect(home.read(file)).toContain(comment);

    const steps = [tool('ping_mine'), tool('browser_navigate', { url: (await servePage()).url })];
    const { exitCode, stderr, model } = await runHarness(home, name, steps, { servers: ['mine', 'e2e-chromium'] });
    expect(exitCode, stderr).toBe(0);
    expect(model.outputs).toEqual([expect.stringContaining('pong mine'), expect.stringContaining(TITLE)]);
  });
});
