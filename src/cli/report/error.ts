import type { AcbError } from '../../base/errors.ts';

export function errorJson({ code, message, extras }: AcbError) {
  const { hint = null, retryable = false, partial = null } = extras;
  return { code, message, detail: hint, retryable, partial };
}

export function errorLines({ message, extras: { hint, hintLines } }: AcbError): string[] {
  return [`error: ${message}`, ...(hintLines ?? (hint ? [hint] : []))];
}
