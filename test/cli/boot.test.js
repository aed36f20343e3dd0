import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MANIFEST, makeHome, ROOT } from '../support/home.js';

const manifest = `[capability."cred:a"]
harnesses = ["claude"]
source = "env"
from_env = "GIVEN"
field = "token"
inject = { token = "TOKEN" }
`;

test('compiling rehearses a whole exec, touches nothing of the user, and changes no result', async () => {
  const home = makeHome({ [MANIFEST]: manifest }, { env: { GIVEN: 'made-up-value' } });
  const dist = join(home.base, 'dist');
  cpSync(join(ROOT, 'dist'), dist, { recursive: true, filter: (path) => !/\.cache$|[/\\]types$/.test(path) });
  const exec = () => home.run('node', [join(dist, 'acb.cjs'), 'exec', 'cred:a', '--', 'printenv', 'TOKEN']);
  expect(await exec()).toMatchObject({ exitCode: 0, stdout: '[acb:TOKEN]\n' });
  const [before, names] = [home.snapshot(), readdirSync(dist)];

  const env = { ACB_STATE_DIR: home.path('state'), ACB_MANIFEST: home.path(MANIFEST) };
  const rehearsal = await home.run('node', [join(dist, 'precompile.cjs')], { env });

  expect(rehearsal).toMatchObject({ exitCode: 0, stdout: `${process.version}\n`, stderr: '' });
  expect(home.snapshot()).toEqual(before);
  const ending = `.${process.version}-${process.platform}-${process.arch}.cache`;
  const caches = names.filter((name) => name.startsWith('pack-')).map((name) => name.replace('.cjs', ending));
  expect(readdirSync(dist).filter((name) => !names.includes(name))).toEqual(caches);
  expect(await exec()).toMatchObject({ exitCode: 0, stdout: '[acb:TOKEN]\n' });
});
