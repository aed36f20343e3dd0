import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseDocument } from '../../src/edit/document.ts';
import { documents } from './documents.js';
import { FORMATS, opened, remove, set, splice } from './editing.js';

const awkward = fc.constantFrom(
  'yes',
  '~',
  '1e3',
  'a: b',
  '---',
  '# x',
  '"',
  "'",
  '\\',
  '\n',
  '${X}',
  '$&',
  '\x7f\x85\u2028',
  '<<',
  '',
);
const words = fc.oneof(awkward, fc.string({ unit: 'binary', maxLength: 5 }));
// Node 24's JSON.parse can take an escaped key for an earlier object's key that holds a backslash. acb then refuses the edit.
const misreadsKeys = !Object.hasOwn(['{"a":0,"\\\\":0}', '{"a":0,"\\"":0}'].map((text) => JSON.parse(text))[1], '"');
const names = fc
  .oneof(words, fc.constantFrom('__proto__', 'constructor', 'a.b', 'acb-x', '7'))
  .map((name) => (misreadsKeys ? name.replaceAll('\\', '/') : name));
const scalars = fc.oneof(words, fc.boolean(), fc.integer(), fc.array(words, { maxLength: 3 }));
const entries = fc.oneof(
  scalars,
  fc.dictionary(names, fc.oneof(scalars, fc.dictionary(names, words, { maxKeys: 2 })), { maxKeys: 3 }),
);
const additions = fc
  .uniqueArray(
    fc.record({
      path: fc
        .tuple(fc.constantFrom(['servers'], ['servers'], ['made', 'deep'], ['made'], []), names)
        .map(([above, name]) => [...above, name]),
      value: entries,
      turn: fc.nat(3),
    }),
    { minLength: 1, maxLength: 4, selector: ({ path }) => path.at(-1) },
  )
  .filter((added) => added.every(({ path }) => path.at(-1) !== '__proto__' || path[0] !== 'servers'));

/** Comparable across formats: no prototypes, dates or big integers. */
const plain = (value) => JSON.parse(JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? `${item}` : item)));
const commentsOf = (text) => text.match(/(?:#|\/\/|\/\*) private/g)?.length;

function holdsInOrder(text, part) {
  let at = 0;
  return part.split('').every((char) => {
    at = text.indexOf(char, at) + 1;
    return at > 0;
  });
}

function withValue(table, [key, ...rest], value) {
  const inner = table && Object.hasOwn(table, key) ? table[key] : undefined;
  return { ...table, [key]: rest.length > 0 ? withValue(inner, rest, value) : value };
}

describe.each(FORMATS)('%s', (format) => {
  const forAll = (...parts) => fc.assert(fc.asyncProperty(documents(format), ...parts));

  async function addThenRemove(text, added, together) {
    const file = opened(text, format);
    const sets = added.map(({ path, value }) => ({ op: 'set', path, value }));
    for (const batch of together ? [sets] : sets.map((edit) => [edit])) await file.edit(...batch);
    const expected = added.reduce(
      (table, { path, value }) => withValue(table, path, value),
      await parseDocument(text, format),
    );
    expect(JSON.stringify(file.traces)).not.toContain('private');
    expect(Object.entries(plain(await parseDocument(file.text, format))).sort()).toEqual(
      Object.entries(plain(expected)).sort(),
    );
    if (text.includes('\r\n')) expect(file.text).not.toMatch(/(?<!\r)\n/);
    // Only white space and the word for null may give way.
    expect(holdsInOrder(file.text, text.replace(/\s|null|~/g, ''))).toBe(true);
    for (const turn of [0, 1, 2, 3]) {
      await file.edit(...added.filter((one) => one.turn === turn).map(({ path }) => ({ op: 'remove', path })));
    }
    expect([file.text, file.traces]).toEqual([text, []]);
  }

  test('adding changes nothing else, and removing in any order gives the same bytes', () =>
    forAll(additions, fc.boolean(), addThenRemove));

  test('a file with no keys comes back too', () => {
    const comments = {
      json: ['{}', ' {\n}\n'],
      jsonc: ['// a', '/* a */\n', '{ // a\n}'],
      toml: ['# a', '#:schema a\n\n'],
      yaml: ['# a', '---\n', '{}\n', '---\n...\n'],
    };
    const texts = fc.constantFrom('', '\n', ' \r\n', '\uFEFF', ...comments[format]);
    return fc.assert(fc.asyncProperty(texts, additions, fc.boolean(), addThenRemove));
  });

  test('an entry that was updated still leaves nothing behind', () =>
    forAll(fc.array(entries, { minLength: 2, maxLength: 4 }), async (text, versions) => {
      const file = opened(text, format);
      for (const version of versions) {
        await file.edit(set('servers/acb', version));
        expect(JSON.stringify((await parseDocument(file.text, format)).servers.acb).length).toBe(
          JSON.stringify(version).length,
        );
      }
      expect(await file.edit(remove('servers/acb'))).toBe(text);
    }));

  test("a splice of the user's list keeps its comments, and the inverse gives the same bytes", () =>
    forAll(fc.nat(3), fc.nat(3), fc.array(words, { maxLength: 4 }), async (text, place, count, insert) => {
      const { args } = (await parseDocument(text, format)).user;
      const start = Math.min(place, args.length);
      const file = opened(text, format);
      await file.edit(splice('user/args', start, count, ...insert));
      expect((await parseDocument(file.text, format)).user.args).toEqual(args.toSpliced(start, count, ...insert));
      expect(commentsOf(file.text)).toBe(commentsOf(text));
      expect(JSON.stringify(file.traces)).not.toContain('private');
      expect(await file.edit(splice('user/args', start, insert.length, ...args.slice(start, start + count)))).toBe(
        text,
      );
    }));

  test("setting the user's string back gives the same bytes", () =>
    forAll(fc.array(words, { minLength: 1, maxLength: 5 }), async (text, values) => {
      const { name } = (await parseDocument(text, format)).user;
      const file = opened(text, format);
      for (const value of values) await file.edit(set('user/name', value));
      expect((await parseDocument(file.text, format)).user.name).toBe(values.at(-1));
      expect(JSON.stringify(file.traces)).not.toContain('private');
      expect(await file.edit(set('user/name', name))).toBe(text);
    }));

  test("removing the user's own key, with no traces, leaves the rest of the value", () =>
    forAll(fc.constantFrom('name', 'args'), async (text, key) => {
      const expected = await parseDocument(text, format);
      delete expected.user[key];
      delete expected.servers;
      const edited = await opened(text, format).edit(remove(`user/${key}`), remove('servers'));
      expect(plain(await parseDocument(edited, format))).toEqual(plain(expected));
    }));
});
