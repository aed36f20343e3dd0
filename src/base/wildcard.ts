/** Whether a pattern, in which `*` is any text and `?` any character, covers the whole text. */
export function matchesWildcard(pattern: string, text: string): boolean {
  // Not a regular expression, which a project's pattern of many stars could keep busy for ever.
  let ends = new Set([0]);
  for (const sign of pattern) {
    const first = Math.min(...ends);
    const fitting = [...ends].filter((at) => at < text.length && (sign === '?' || sign === text[at]));
    const onward = () => Array.from({ length: text.length - first + 1 }, (_, step) => first + step);
    ends = new Set(sign === '*' ? onward() : fitting.map((at) => at + 1));
    if (ends.size === 0) return false;
  }
  return ends.has(text.length);
}
