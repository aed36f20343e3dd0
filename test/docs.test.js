import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { makeHome, ROOT } from './support/home.js';

const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const manual = readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`);
const pages = ['README.md', ...manual];
const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link in the manual leads somewhere, and the README lists every page', () => {
  const dead = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  expect(dead).toEqual([]);
  expect(manual.filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

test('the manual names every verb and flag', async () => {
  const home = makeHome();
  const text = pages.map(read).join('\n');
  const missing = [];
  for (const { name } of (await home.json(['contract'])).json.commands) {
    if (!read('docs/commands.md').includes(`\`${name}\``)) missing.push(name);
    const flags = (await home.acb([name, '--help'])).stdout.match(/(?<=^ {2}(-\w, )?)--[\w-]+/gm);
    missing.push(...flags.filter((flag) => !text.includes(flag)).map((flag) => `${name} ${flag}`));
  }
  expect(missing).toEqual([]);
});
