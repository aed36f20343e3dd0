import { expect, test } from 'vitest';
import { liveChecks, wiredHome } from './support.js';

test.for([
  ['exit 9', 'it exited with code 9'],
  ['echo something new', 'its answer has a form that acb does not know'],
])('a CLI that does `%s` is a warning, not a verdict', async ([line, why]) => {
  const home = await wiredHome('claude');
  home.write(`${home.bin}/claude`, `#!/bin/sh\n${line}\n`, 0o755);
  expect((await liveChecks(home))['live:claude']).toMatchObject({
    status: 'warn',
    detail: expect.stringContaining(why),
  });
});
