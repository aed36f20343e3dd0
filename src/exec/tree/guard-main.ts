// The program that a guard runs when acb has been killed: guard.cjs MARKER FOLDER ROOT.
import { rmSync } from 'node:fs';
import { Sweep } from './sweep.ts';

const [marker, folder, root] = process.argv.slice(2);

if (marker) void new Sweep(marker, Number(root) || undefined).end();
try {
  if (folder) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
} catch {
  // Nobody is left to tell, and the sweep must go on.
}
