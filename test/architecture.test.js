import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { makeHome, ROOT } from './support/home.js';

// Each layer may import itself and the layers listed. A file belongs to the first layer whose folder holds it.
const LAYERS = {
  'src/cli/': ['src/agents/', 'adapters/', 'providers/', 'src/'],
  'src/agents/': ['src/'],
  'adapters/': ['src/'],
  'providers/': ['src/'],
  'src/': [],
};
const IMPORT = /^(?:import|export)( type)?\s(?:[^;']*?\sfrom\s)?'(\.[^']*)'|\bimport\(\s*'(\.[^']*)'/gm;
const WRITES = /\b(?:writeFile|appendFile|copyFile|rename|unlink|rm|rmdir|mkdir|f?chmod|f?chown)(?:Sync)?\(/;

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const sources = ['src', 'adapters', 'providers']
  .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((file) => `${folder}/${file}`))
  .filter((file) => file.endsWith('.ts'));
const imports = sources.flatMap((from) =>
  [...read(from).matchAll(IMPORT)].map(([, typeOnly, eager, lazy]) => ({
    from,
    to: posix.join(posix.dirname(from), eager ?? lazy),
    typeOnly,
  })),
);
const layerOf = (file) => Object.keys(LAYERS).find((folder) => file.startsWith(folder));
const named = ({ from, to }) => `${from} imports ${to}`;

test('imports point inward: the core knows nothing of the CLI, the agents, an adapter or a provider', () => {
  const crossing = imports.filter(({ from, to }) => layerOf(from) !== layerOf(to));
  expect(crossing.map(named)).toContain('src/cli/builtins.ts imports adapters/claude/index.ts');
  expect(crossing.filter(({ from, to }) => !LAYERS[layerOf(from)].includes(layerOf(to))).map(named)).toEqual([]);
});

test('the CLI reaches adapters and providers only through the registry', () => {
  const direct = imports.filter(({ from, to }) => from.startsWith('src/cli/') && !to.startsWith('src/'));
  expect(direct.filter(({ from }) => from !== 'src/cli/builtins.ts').map(named)).toEqual([]);
});

test("only the CLI and acb's own small programs read process.env", () => {
  const readers = sources.filter((file) =>
    read(file)
      .replace(/\/\/.*/g, '')
      .includes('process.env'),
  );
  expect(readers).toContain('src/cli/host.ts');
  // On Windows, a variable keeps a shell out of the working directory, and Node copies some of its own into a child.
  expect(readers.filter((file) => !/^src\/cli\/|-main\.ts$/.test(file))).toEqual([
    'src/process/helper.ts',
    'src/process/windows/spawn.ts',
  ]);
});

test('no read verb imports the writing half of src/edit, however indirectly', async () => {
  const writers = sources.filter(
    (file) => file.startsWith('src/edit/') && (file === 'src/edit/update-file.ts' || WRITES.test(read(file))),
  );
  const routesToWriters = (verb) => {
    const routes = routesFrom(`src/cli/verbs/${verb}.ts`);
    return writers.flatMap((file) => routes.get(file) ?? []);
  };
  const { commands } = (await makeHome().json(['contract'])).json;
  const readVerbs = commands.filter(({ mutability }) => mutability === 'read-only').map(({ name }) => name);

  expect(readVerbs).toContain('doctor');
  expect(routesToWriters('reconcile')).not.toEqual([]);
  expect(readVerbs.flatMap(routesToWriters)).toEqual([]);
});

/** Each file that `start` can load, with the imports that lead to it. The verb table only names the other verbs. */
function routesFrom(start) {
  expect(sources).toContain(start);
  const routes = new Map([[start, start]]);
  for (const [file, route] of routes) {
    for (const { from, to, typeOnly } of imports) {
      if (from === file && from !== 'src/cli/verbs.ts' && !typeOnly && !routes.has(to))
        routes.set(to, `${route} > ${to}`);
    }
  }
  return routes;
}
