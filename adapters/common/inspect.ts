// How each harness's CLI is asked what it sees, with no model and no login.
import type { Question, Sight } from '../../src/api/index.ts';

/** An answer in which `heading` occurs, and each `item` holds a name and perhaps its status. */
export function lines(part: Question['part'], args: readonly string[], heading: RegExp, item: RegExp): Question {
  return {
    part,
    args,
    read({ stdout, stderr }, name) {
      const text = `${stdout}\n${stderr}`;
      if (!heading.test(text)) throw new SyntaxError('no heading');
      const found = [...text.matchAll(item)].find((match) => match[1] === name);
      return found ? sightOf(found[2] ?? '') : 'missing';
    },
  };
}

function sightOf(status: string): Sight {
  if (/failed|disconnected|error/i.test(status)) return 'failed';
  if (/disabled|blocked/i.test(status)) return 'disabled';
  return /^\W*connected/i.test(status) ? 'connected' : 'listed';
}
