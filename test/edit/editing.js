import { editText } from '../../src/edit/edit-text.ts';

export const FORMATS = ['json', 'jsonc', 'toml', 'yaml'];

export const set = (path, value) => ({ op: 'set', path: path.split('/'), value });
export const remove = (path) => ({ op: 'remove', path: path.split('/') });
export const splice = (path, start, count, ...insert) => ({
  op: 'splice',
  path: path.split('/'),
  start,
  remove: count,
  insert,
});

/** A file across several runs of acb, with its traces stored as JSON between them. */
export function opened(text, format) {
  const file = {
    text,
    traces: [],
    async edit(...edits) {
      const result = await editText(file.text, format, edits, file.traces);
      Object.assign(file, { text: result.text, traces: JSON.parse(JSON.stringify(result.traces)) });
      return file.text;
    },
  };
  return file;
}
