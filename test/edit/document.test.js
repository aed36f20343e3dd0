import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseDocument, readConfig } from '../../src/edit/document.ts';
import { FORMATS } from './editing.js';
import { scratchFolder } from './processes.js';

function saved(content) {
  const path = join(scratchFolder(), 'config');
  writeFileSync(path, content);
  return path;
}

test.each(FORMATS)('only a missing or blank %s file counts as empty', async (format) => {
  expect(await readConfig(join(scratchFolder(), 'none'), format)).toBeUndefined();
  expect(await readConfig(saved('\uFEFF \r\n'), format)).toEqual({});
  await expect(readConfig(saved('\0\0\0\0'), format)).rejects.toMatchObject({ code: 'CONFIG_ERROR' });
});

test.each([
  ['json', '{"mcp":{"mine":{"command":["canary', 'line 1, column 28'],
  ['json', '{\n  // canary\n}', 'line 2, column 3: not valid JSON (a comment'],
  ['json', '{"canary": [1,]}', 'line 1, column 14: not valid JSON (a trailing comma'],
  ['json', '{"a": 1}\n{"canary": 2}', 'line 2, column 1'],
  ['jsonc', '{"a": canary}', 'line 1, column 7'],
  ['jsonc', '{,}', 'line 1, column 2'],
  ['jsonc', '{} /* canary', 'line 1, column 4'],
  ['jsonc', '\u00a0{"canary": 1}', 'line 1, column 1'],
  ['jsonc', '\n["canary"]', 'line 2, column 1: the top level is not a table'],
  ['toml', 'a = 1\nb = canary', 'line 2, column 5'],
  ['toml', 'canary = 1\ncanary = 2', 'line 2, column 1'],
  ['yaml', 'a: 1\nb: "canary', 'line 2, column'],
  ['yaml', 'a: 1\nb: *canary', 'line 2, column 4'],
  ['yaml', '# why\rcanary: 1\r', 'line 1, column 6: a line ends in CR alone'],
  ['yaml', '- canary', 'line 1, column 1: the top level is not a table'],
  ['yaml', 'a: 1\n---\ncanary: 2', 'line 2, column 1: it holds more than one'],
])('%s %j is refused with its place and none of its content', async (format, text, place) => {
  const path = saved(text);
  const error = await readConfig(path, format).catch((thrown) => thrown);
  expect(error.code).toBe('CONFIG_ERROR');
  expect(error.message).toContain(`${path}: ${place}`);
  expect(JSON.stringify([error.message, error.extras])).not.toContain('canary');
});

test.each([
  ['json', `{"a":${'['.repeat(1e6)}`],
  ['toml', `a = ${'['.repeat(1e6)}`],
  ['toml', `${'a.'.repeat(1e4)}a = 1`],
  ['yaml', `a: ${'['.repeat(1e6)}`],
  ['yaml', `a:\n${'- '.repeat(1e5)}x`],
  ['yaml', 'a: &a [*a]'],
])('%s nested past the limit is refused (%#)', async (format, text) => {
  await expect(parseDocument(text, format)).rejects.toThrow('limit of 200 levels');
});

test('YAML aliases that multiply are refused', async () => {
  const lines = Array.from({ length: 40 }, (_, level) => `a${level + 1}: &a${level + 1} [*a${level}, *a${level}]`);
  await expect(parseDocument(['a0: &a0 [x]', ...lines].join('\n'), 'yaml')).rejects.toThrow('repeats too much');
});

test('a file past the size limit is refused', async () => {
  const path = saved('');
  truncateSync(path, 257 * 2 ** 20);
  await expect(readConfig(path, 'json')).rejects.toThrow('limit of 256 MiB');
});

test.each([
  ['jsonc', '{"__proto__": {"a": 1},}'],
  ['toml', '__proto__.a = 1'],
  ['yaml', '__proto__: {a: 1}'],
])('__proto__ is an ordinary key in %s', async (format, text) => {
  expect(JSON.stringify(await parseDocument(text, format))).toBe('{"__proto__":{"a":1}}');
});

test('YAML is read as PyYAML reads it', async () => {
  const text = 'base: &base {enabled: no}\nx:\n  <<: *base\n  args: [y, n]\nk: 1\nk: 2';
  expect(await parseDocument(text, 'yaml')).toMatchObject({ x: { enabled: false, args: ['y', 'n'] }, k: 2 });
});
