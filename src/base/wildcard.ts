/** Whether a pattern, in which `*` is any text and `?` any character, covers the whole text. */
export function matchesWildcard(pattern: string, text: string): boolean {
  // Not a regular expression, which a project's pattern of many stars could keep busy for ever.
  const [signs, characters] = [[...pattern], [...text]];
  let [sign, at, star, resume] = [0, 0, -1, 0];
  while (at < characters.length) {
    if (signs[sign] === '*') [star, resume] = [sign++, at];
    else if (signs[sign] === '?' || signs[sign] === characters[at]) [sign, at] = [sign + 1, at + 1];
    // The last star takes one character more.
    else if (star >= 0) [sign, at] = [star + 1, ++resume];
    else return false;
  }
  return signs.slice(sign).every((each) => each === '*');
}
