import { type Form, SHORTEST_SECRET } from '../../secrets/mask/forms.ts';
import { type Filter, labelOf, Masker } from '../../secrets/mask/masker.ts';

const QUICK_MS = 30;
const SLOW_MS = 2000;
const MOST_SHOWN_BYTES = SHORTEST_SECRET / 2;

/** Masks for a person who is watching: a tail that only begins like a secret is shown once the output rests. */
export class ScreenMasker implements Filter {
  readonly #masker: Masker;
  #timer: NodeJS.Timeout | undefined;
  /** The tail is too long to be chance, and nobody typed it. */
  #isWithinSecret = false;
  #typedBefore: Buffer = Buffer.alloc(0);

  constructor(
    private readonly forms: readonly Form[],
    private readonly typed: () => Buffer,
    private readonly show: (bytes: Buffer) => void,
  ) {
    this.#masker = new Masker([...forms, ...forms.filter(({ bytes }) => bytes.includes('\n')).map(withCrlf)]);
  }

  push(chunk: Buffer): Buffer {
    const typed = this.typed();
    const isEcho = !typed.equals(this.#typedBefore) && endsWith(echoOf(typed), chunk);
    this.#typedBefore = typed;
    // A key's echo would cut the secret in two, and both halves would show.
    if (this.#isWithinSecret && isEcho && chunk.length < SHORTEST_SECRET) return chunk;
    clearTimeout(this.#timer);
    const masked = this.#masker.push(chunk);
    const { held, hasShownSecret } = this.#masker;
    // Only the very last keys count: earlier ones may have been a password at a hidden prompt.
    const isTyped = endsWith(typed, held);
    this.#isWithinSecret = !isTyped && held.length > MOST_SHOWN_BYTES;
    if (held.length > 0 && (isTyped || !(this.#isWithinSecret || hasShownSecret))) {
      // One byte is most often the end of an escape sequence.
      const wait = isTyped || held.length === 1 ? QUICK_MS : SLOW_MS;
      this.#timer = setTimeout(() => this.show(this.#masker.showHeld()), wait);
    }
    return masked;
  }

  end(): Buffer {
    clearTimeout(this.#timer);
    const { held } = this.#masker;
    const rest = this.#masker.end();
    if (!this.#isWithinSecret) return rest;
    // The command ended within a secret, as by Ctrl-C.
    const beginning = (start: Buffer) => this.forms.find(({ bytes }) => bytes.indexOf(start) === 0);
    const form = beginning(held) ?? beginning(held.subarray(0, 1));
    return form ? Buffer.from(labelOf(form.variable)) : rest;
  }
}

function endsWith(bytes: Buffer, end: Buffer): boolean {
  return end.length === 0 || bytes.subarray(-end.length).equals(end);
}

/** As a terminal in its usual modes shows keys. */
function echoOf(keys: Buffer): Buffer {
  const shown = (key: number) => (key === 13 ? [13, 10] : key < 32 && key !== 9 ? [94, key + 64] : key);
  return Buffer.from([...keys.subarray(-SHORTEST_SECRET)].flatMap(shown));
}

/** As a terminal writes it. */
function withCrlf(form: Form): Form {
  return { ...form, bytes: Buffer.from(form.bytes.toString().replaceAll('\n', '\r\n')) };
}
