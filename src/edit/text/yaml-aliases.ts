import { type Document, isAlias, isMap, type ParsedNode, visit } from 'yaml';
import { isTable, sameValue, type Table, valueAt } from '../../base/values.ts';
import { type Change, refusal } from './syntax.ts';
import { keyOf } from './yaml-nodes.ts';

/** Refuses a change to a value that stands in two places: it would show in both, or copy the user's values. */
export function refuseShared(document: Document.Parsed, root: Change): void {
  const aliased = new Set<string>();
  visit(document, { Alias: (_, alias) => void aliased.add(alias.source) });
  if (aliased.size > 0) check(document.contents, root, aliased);
}

function check(node: ParsedNode | null | undefined, { path, before, after }: Change, aliased: Set<string>): void {
  if (sameValue(before, after)) return;
  if (node?.anchor && aliased.has(node.anchor)) throw refusal(path, 'a YAML alias repeats it elsewhere in the file');
  if (node === undefined && before !== undefined && (typeof before === 'object' || after === undefined)) {
    throw refusal(path, 'it comes from a YAML merge key');
  }
  if (isAlias(node) && after !== undefined) throw refusal(path, 'it is a YAML alias');
  if (!isMap(node) || !isTable(after)) return;
  const values = new Map(node.items.map((pair) => [keyOf(pair), pair.value]));
  for (const key of new Set([...Object.keys(before as Table), ...Object.keys(after)])) {
    check(
      values.get(key),
      { path: [...path, key], before: valueAt(before, [key]), after: valueAt(after, [key]) },
      aliased,
    );
  }
}
