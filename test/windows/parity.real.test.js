import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { capability, ENTRY, envCredential, MANIFEST, makeUser, NODE, SECRET } from './support/user.js';

const env = { BOT_SOURCE: SECRET };
const FOLDERS = { claude: '.claude', codex: '.codex', opencode: '.config/opencode' };
const harnesses = Object.keys(FOLDERS);

test('doctor finds the gaps, install-harness closes them, and uninstall takes the skills away', async () => {
  const user = makeUser({ [MANIFEST]: `\ufeff${envCredential({ harnesses }).replaceAll('\n', '\r\n')}` });
  for (const folder of Object.values(FOLDERS)) user.write(`${folder}/note.txt`, '');
  const json = async (...args) => JSON.parse((await user.acb([...args, '--json'], { env })).stdout);
  const verdicts = async () =>
    (await json('doctor')).checks.flatMap(({ verdict, kind }) => (kind || verdict === 'not_applicable' ? [] : verdict));

  expect(await verdicts()).toEqual(['absent', 'absent', 'absent']);
  expect(await json('install-harness', 'all')).toMatchObject({ status: 'installed', no_op: false });
  expect(await verdicts()).toEqual(['present_ok', 'present_ok', 'present_ok']);
  expect(await json('install-harness', 'all')).toMatchObject({ no_op: true });
  const skills = Object.values(FOLDERS).map((folder) => `${folder}/skills/cred-bot/SKILL.md`);
  for (const skill of skills) expect(user.read(skill)).toContain(`'${NODE}' '${ENTRY}'`);
  expect(user.read(skills[0])).toContain('In PowerShell');
  expect(user.list('AppData/Local/acb')).toContain('provenance.jsonl');
  expect(user.filesHolding(SECRET)).toEqual([]);

  expect(await user.acb(['install-harness', 'all', '--uninstall', '--json'])).toEqual({
    exitCode: 0,
    stdout: expect.stringContaining('SKILL.md'),
    stderr: '',
  });
  expect(skills.filter(user.has)).toEqual([]);
});

test('uninstall fails while another program keeps a skill to itself, and removes it afterwards', async () => {
  const user = makeUser({ [MANIFEST]: envCredential() });
  const skill = '.claude/skills/cred-bot/SKILL.md';
  expect(await user.acb(['install-harness', 'claude'], { env })).toMatchObject({ exitCode: 0 });
  const holder = `
    const UV_FS_O_EXLOCK = 0x10000000;
    fs.openSync('../${skill}', UV_FS_O_EXLOCK);
    fs.writeFileSync('open', '');
    setInterval(() => fs.existsSync('go') && process.exit(), 50);`;
  const holding = user.run([NODE, '-e', holder]);
  await expect.poll(() => user.has('work/open')).toBe(true);
  const uninstall = () => user.acb(['install-harness', 'claude', '--uninstall']);
  expect(await uninstall()).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('another program is using') });
  user.write('work/go', '');
  await holding;
  expect(await uninstall()).toMatchObject({ exitCode: 0 });
  expect(user.has(skill)).toBe(false);
});

test('concurrent execs leave one log that verifies', async () => {
  const user = makeUser({ [MANIFEST]: envCredential() });
  const exec = () => user.acb(['exec', 'cred:bot', '--', 'node', '-e', ''], { env });
  for (const result of await Promise.all(Array.from({ length: 6 }, exec)))
    expect(result).toMatchObject({ exitCode: 0 });
  expect(user.read('AppData/Local/acb/provenance.jsonl').trim().split('\n')).toHaveLength(12);
  expect(await user.acb(['log', '--verify'])).toMatchObject({ exitCode: 0 });
});

const SERVER = capability('mcp:tool', { harnesses, command: [NODE, '--version'] });
const CODEX = '# mine\r\nmodel = "x"\r\n';

test('a server is wired by its Windows paths, beside a backup, and uninstall gives the bytes back', async () => {
  const user = makeUser({ [MANIFEST]: SERVER, '.codex/config.toml': CODEX });
  expect(await user.acb(['install-harness', 'all'])).toMatchObject({ exitCode: 0 });
  const args = (harness) => [ENTRY, 'exec', '-m', user.path(MANIFEST), '--harness', harness, 'mcp:tool'];
  expect(Object.values(parse(user.read('.codex/config.toml')).mcp_servers)).toMatchObject([
    { command: NODE, args: args('codex') },
  ]);
  expect(Object.values(JSON.parse(user.read('.claude.json')).mcpServers)).toMatchObject([
    { command: NODE, args: args('claude') },
  ]);
  const backups = user.list('.codex').filter((name) => name.includes('.bak-'));
  expect(backups.map((name) => user.read(`.codex/${name}`))).toEqual([CODEX]);
  expect(await user.acb(['install-harness', 'all', '--uninstall'])).toMatchObject({ exitCode: 0 });
  expect(user.read('.codex/config.toml')).toBe(CODEX);
});

test('a config that another program has open is replaced once it lets go', async () => {
  const user = makeUser({ [MANIFEST]: SERVER, '.codex/config.toml': CODEX });
  // It lets go a second after acb has taken its lock.
  const reader = `
    const file = fs.openSync('../.codex/config.toml');
    fs.writeFileSync('open', '');
    const timer = setInterval(() => {
      if (!fs.existsSync('../.codex/.config.toml.acb-lock')) return;
      clearInterval(timer);
      setTimeout(fs.closeSync, 1000, file);
    }, 20);`;
  const reading = user.run([NODE, '-e', reader]);
  await expect.poll(() => user.has('work/open')).toBe(true);
  expect(await user.acb(['install-harness', 'codex'])).toMatchObject({ exitCode: 0 });
  await reading;
  expect(user.read('.codex/config.toml')).toContain('mcp:tool');
  expect(user.list('.codex').filter((name) => /\.bak-|\.acb-/.test(name))).toHaveLength(1);
});
