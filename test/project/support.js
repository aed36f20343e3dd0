import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { makeHome, ROOT } from '../support/home.js';

export const KEY = 'made-up-project-key-7731';

export const projectText = (harnesses) => `[capability."mcp:api"]
${harnesses ? `harnesses = ${JSON.stringify(harnesses)}` : ''}
command = ["node", "tools/server.mjs"]
creds = ["cred:key"]

[capability."cred:key"]
harnesses = []
source = "env"
from_env = "PROJECT_SOURCE"
field = "key"
inject = { key = "API_KEY" }
`;

/** A home whose working directory is a project with a subfolder and a server of its own. */
export function makeProject(text, files = {}) {
  const home = makeHome(files, { env: { PROJECT_SOURCE: KEY } });
  home.put = (file, content) => home.write(join(home.cwd, file), content);
  home.get = (file) => home.read(join(home.cwd, file));
  home.sub = join(home.cwd, 'tools');
  home.put('tools/README', '');
  copyFileSync(join(ROOT, 'test/mcp/keyed-server.js'), join(home.sub, 'server.mjs'));
  if (text !== undefined) home.put('capabilities.toml', text);
  return home;
}

export async function succeed(home, args, options) {
  const result = await home.acb(args, options);
  expect(result.exitCode, result.stdout + result.stderr).toBe(0);
  return result;
}

export const approve = (home) => succeed(home, ['approve', '--project', '--apply']);

export async function wire(home) {
  await approve(home);
  await succeed(home, ['reconcile', '--project', '--apply']);
}

/** Commits the author's project, and gives another home whose working directory is a clone of it. */
export async function cloneOf(author) {
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
  const home = makeHome({}, { name: 'colleague', env: { PROJECT_SOURCE: KEY } });
  for (const args of [['init'], ['add', '-A'], [...identity, 'commit', '-m', 'wire'], ['clone', '.', home.cwd]]) {
    const { exitCode, stderr } = await author.run('git', args);
    expect(exitCode, stderr).toBe(0);
  }
  return Object.assign(home, { sub: join(home.cwd, 'tools') });
}

export const filesOf = (home) =>
  Object.entries(home.snapshot()).flatMap(([path, { content }]) =>
    content !== undefined && path.startsWith(home.cwd) && !path.includes('/.git/')
      ? [[path.slice(home.cwd.length + 1), content]]
      : [],
  );
