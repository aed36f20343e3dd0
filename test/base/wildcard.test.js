import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesWildcard } from '../../src/base/wildcard.ts';

test('a wildcard matches as its regular expression does, character by character', () => {
  const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  fc.assert(
    fc.property(textOf('a', '🙂', '*', '?'), textOf('a', 'b', '🙂'), (pattern, text) => {
      const expression = new RegExp(`^${pattern.replaceAll('?', '.').replaceAll('*', '.*')}$`, 'u');
      expect(matchesWildcard(pattern, text)).toBe(expression.test(text));
    }),
    { numRuns: 2000 },
  );
});
