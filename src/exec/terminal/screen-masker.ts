import type { Form } from '../../secrets/mask/forms.ts';
import { type Filter, Masker } from '../../secrets/mask/masker.ts';

const QUICK_MS = 30;
const SLOW_MS = 2000;
const MOST_SHOWN_BYTES = 8;

/** Masks for a person who is watching: a tail that only begins like a secret is shown once the output rests. */
export class ScreenMasker implements Filter {
  readonly #masker: Masker;
  readonly #mostShown: number;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    forms: readonly Form[],
    private readonly typed: () => Buffer,
    private readonly show: (bytes: Buffer) => void,
  ) {
    this.#masker = new Masker([...forms, ...forms.filter(({ bytes }) => bytes.includes('\n')).map(withCrlf)]);
    this.#mostShown = forms.reduce((most, { bytes }) => Math.min(most, bytes.length / 2), MOST_SHOWN_BYTES);
  }

  push(chunk: Buffer): Buffer {
    clearTimeout(this.#timer);
    const masked = this.#masker.push(chunk);
    const { held } = this.#masker;
    if (held.length === 0) return masked;
    // One byte is most often the end of an escape sequence.
    const isHarmless = held.length === 1 || this.typed().includes(held);
    if (isHarmless || held.length <= this.#mostShown) {
      this.#timer = setTimeout(() => this.show(this.#masker.showHeld()), isHarmless ? QUICK_MS : SLOW_MS);
    }
    return masked;
  }

  end(): Buffer {
    clearTimeout(this.#timer);
    return this.#masker.end();
  }
}

/** As a terminal writes it. */
function withCrlf(form: Form): Form {
  return { ...form, bytes: Buffer.from(form.bytes.toString().replaceAll('\n', '\r\n')) };
}
