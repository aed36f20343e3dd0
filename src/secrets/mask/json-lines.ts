import { MIB } from '../../base/files.ts';
import { jsonIn } from '../../base/values.ts';
import type { Form } from './forms.ts';
import { type Filter, labelOf, Masker } from './masker.ts';
import { Searcher } from './search.ts';

const LONGEST_MESSAGE = 32 * MIB;

/**
 * Masks a protocol of one JSON message a line. A label inside a string is valid JSON, but one in place of a number,
 * or across quotes, is not; such a message is mended first. Every byte still goes through the plain masker.
 */
export class JsonLinesMasker implements Filter {
  readonly #stream: Masker;
  readonly #piece: Masker;
  readonly #searcher: Searcher;
  #line: Buffer[] = [];
  #size = 0;

  constructor(forms: readonly Form[]) {
    this.#stream = new Masker(forms);
    this.#piece = new Masker(forms);
    this.#searcher = new Searcher(forms);
  }

  push(chunk: Buffer): Buffer {
    const lines: Buffer[] = [];
    for (let from = 0; from < chunk.length; ) {
      const room = LONGEST_MESSAGE - this.#size;
      const part = chunk.subarray(from, Math.min(chunk.indexOf('\n', from) + 1 || chunk.length, from + room));
      this.#line.push(part);
      this.#size += part.length;
      from += part.length;
      if (part.at(-1) === 10 || part.length === room) lines.push(this.#takeLine());
    }
    return this.#stream.push(Buffer.concat(lines));
  }

  end(): Buffer {
    return this.#stream.end(this.#takeLine());
  }

  #takeLine(): Buffer {
    const line = Buffer.concat(this.#line.splice(0));
    this.#size = 0;
    const { finds } = this.#searcher.end(line);
    if (finds.length === 0 || !/^\s*[{[]/.test(line.toString('latin1', 0, 64))) return line;
    if (isJson(this.#piece.end(line)) || !isJson(line)) return line;
    const parts: Buffer[] = [];
    let [copied, next] = [0, 0];
    for (const [start, end] of scalarsOf(line)) {
      while ((finds[next]?.end ?? Infinity) <= start) next++;
      const find = finds[next];
      if (!find || find.start >= end) continue;
      const masked = find.start > start && find.end < end ? this.#piece.end(line.subarray(start, end)) : undefined;
      parts.push(line.subarray(copied, start), masked && isJson(masked) ? masked : quotedLabel(find.variable));
      copied = end;
    }
    return Buffer.concat([...parts, line.subarray(copied)]);
  }
}

/** Where each string, number and keyword of a valid document starts and ends. */
function* scalarsOf(line: Buffer): Generator<[number, number]> {
  const text = line.toString('latin1');
  const opening = /"|[\w.+-]+/g;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    let end = opening.lastIndex;
    if (match[0] === '"') {
      while (text[end] !== '"') end += text[end] === '\\' ? 2 : 1;
      opening.lastIndex = ++end;
    }
    yield [match.index, end];
  }
}

function quotedLabel(variable: string): Buffer {
  return Buffer.from(JSON.stringify(labelOf(variable)));
}

function isJson(bytes: Buffer): boolean {
  return jsonIn(bytes.toString()) !== undefined;
}
