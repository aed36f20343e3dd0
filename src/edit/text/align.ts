import { sameValue } from '../../base/values.ts';

/** One place in a changed list: the old item that stands there, the new one, or both. */
export interface Slot {
  readonly from?: number | undefined;
  readonly to?: number | undefined;
}

/** Pairs old items with new: equal ones first, then those between them by position, which keeps the list's layout. */
export function align(before: readonly unknown[], after: readonly unknown[]): Slot[] {
  const slots: Slot[] = [];
  let [from, to] = [0, 0];
  const advance = (fromEnd: number, toEnd: number) => {
    while (from < fromEnd || to < toEnd) {
      slots.push({ from: from < fromEnd ? from++ : undefined, to: to < toEnd ? to++ : undefined });
    }
  };
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && sameValue(before[head], after[head])) head++;
  while (head + tail < shorter && sameValue(before.at(-1 - tail), after.at(-1 - tail))) tail++;
  advance(head, head);
  const places = new Map(before.slice(0, before.length - tail).map((item, index) => [item, index]));
  for (let index = head; index < after.length - tail; index++) {
    const place = places.get(after[index]) ?? -1;
    if (place < from) continue;
    advance(place, index);
    advance(place + 1, index + 1);
  }
  advance(before.length - tail, after.length - tail);
  advance(before.length, after.length);
  return slots;
}
