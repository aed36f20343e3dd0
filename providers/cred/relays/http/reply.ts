import type { IncomingMessage } from 'node:http';
import { Transform } from 'node:stream';
import { createBrotliDecompress, createGunzip, createInflate } from 'node:zlib';
import { formsOf } from '../../../../src/secrets/mask/forms.ts';
import { Masker } from '../../../../src/secrets/mask/masker.ts';
import { endToEnd, type Header } from './headers.ts';
import { Refusal } from './refusal.ts';
import type { Swap } from './swap.ts';

export const DECODERS = new Map<string, () => Transform>([
  ['gzip', createGunzip],
  ['x-gzip', createGunzip],
  ['deflate', createInflate],
  ['br', createBrotliDecompress],
]);
/** These describe bytes that the filter may change, or offer a way round it. */
const OUTDATED = /^(content-(length|encoding|md5|digest)|digest|accept-ranges|alt-svc)$/i;

/** Puts the placeholders back into replies. */
export class ReplyFilter {
  /** A masker takes a while to build, so the last that ended its stream serves the next reply. */
  #spare: { key: string; masker: Masker } | undefined;

  constructor(private readonly swaps: readonly Swap[]) {}

  /** The headers to pass on, and the streams that the body must pass. Trailers are left behind. */
  inspect(reply: IncomingMessage, method: string, basic?: Swap): { headers: Header[]; stages: Transform[] } {
    const isEmpty =
      method === 'HEAD' || [204, 304].includes(reply.statusCode ?? 0) || reply.headers['content-length'] === '0';
    const decoders = isEmpty ? [] : decodersFor(reply);
    const key = `${basic?.placeholder}`;
    const masker = this.#spare?.key === key ? this.#spare.masker : this.#build(basic);
    this.#spare = undefined;
    const mask = (text: string) => masker.end(Buffer.from(text, 'latin1')).toString('latin1');
    const headers = endToEnd(reply)
      .filter(([name]) => (isEmpty || !OUTDATED.test(name)) && mask(name) === name)
      .map(([name, value]): Header => [name, mask(value)]);
    const masking = new Transform({
      transform: (chunk, _, done) => done(null, masker.push(chunk)),
      flush: (done) => {
        const rest = masker.end();
        this.#spare = { key, masker };
        done(null, rest);
      },
    });
    return { headers, stages: [...decoders, masking] };
  }

  #build(basic: Swap | undefined): Masker {
    const swaps = basic ? [...this.swaps, basic] : this.swaps;
    const forms = formsOf(swaps.map(({ placeholder, value }) => ({ variable: placeholder, value })));
    return new Masker(forms, (placeholder) => placeholder);
  }
}

function decodersFor({ statusCode, headers }: IncomingMessage): Transform[] {
  if (statusCode === 206) throw new Refusal(502, 'the reply is a range, which cannot be searched for the value');
  const coding = headers['content-encoding']?.toLowerCase() || 'identity';
  const decoder = DECODERS.get(coding);
  const isPlain =
    /^(chunked)?$/i.test(headers['transfer-encoding'] ?? '') &&
    !/charset="?(utf-?(7|16|32)|ucs)/i.test(headers['content-type'] ?? '');
  if (isPlain && (decoder || coding === 'identity')) return decoder ? [decoder()] : [];
  throw new Refusal(502, 'the reply has an encoding that cannot be searched for the value');
}
