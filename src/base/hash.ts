import { hash } from 'node:crypto';
import { canonical } from './values.ts';

/** SHA-256, in hex. */
export function hashOf(content: Buffer | string): string {
  return hash('sha256', content);
}

/** Equal for equal values, whatever the order of their keys. */
export function valueHash(value: unknown): string {
  return hashOf(canonical(value));
}
