import { expect, onTestFinished, test, vi } from 'vitest';
import { ScreenMasker } from '../../src/exec/terminal/screen-masker.ts';
import { formsOf } from '../../src/secrets/mask/forms.ts';

const VALUE = 'canary-7Qx-terminal-9c';

/** What is on the screen after the steps, each a text that is written or a pause in milliseconds. */
function screenAfter(steps, { typed = '', value = VALUE } = {}) {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  let screen = '';
  const show = (bytes) => {
    screen += bytes;
  };
  const masker = new ScreenMasker(formsOf([{ variable: 'K', value }]), () => Buffer.from(typed), show);
  for (const step of steps) {
    if (typeof step === 'number') vi.advanceTimersByTime(step);
    else show(masker.push(Buffer.from(step)));
  }
  return screen;
}

test('typed keys and a short prompt show, once', () => {
  expect(screenAfter(['canary-7Qx-t', 50], { typed: 'canary-7Qx-t' })).toBe('canary-7Qx-t');
  expect(screenAfter(['> canary', 2000])).toBe('> canary');
  expect(screenAfter(['> canary', 2000, '!\n'])).toBe('> canary!\n');
});

test('a secret that is split anywhere is masked, and a long pause shows 8 bytes at most', () => {
  for (let at = 1; at < VALUE.length; at++) {
    const [head, rest] = [VALUE.slice(0, at), `${VALUE.slice(at)}\n`];
    expect(screenAfter([head, at > 1 ? 1900 : 20, rest])).toBe('[acb:K]\n');
    expect(screenAfter([head, 60_000, rest])).toBe(`${at <= 8 ? head : ''}[acb:K]\n`);
  }
  expect(screenAfter([...VALUE].flatMap((key) => [key, 5000]))).toBe('canary-7[acb:K]');
});

test('line ends are known as a terminal writes them', () => {
  expect(screenAfter(['one\r\r\ntwo\r\nsix!'], { value: 'one\r\ntwo\nsix' })).toBe('[acb:K]!');
  const hex = Buffer.from(VALUE).toString('hex');
  expect(screenAfter([`${hex.slice(0, 32)}\r\r\n${hex.slice(32)}!`])).toBe('[acb:K]!');
});
