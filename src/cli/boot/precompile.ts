// Writes the compiled pack for the Node that runs this.
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { cachePath, packPath } from './pack.ts';

const filename = packPath(__dirname);
// Every function, not only the outermost. The flag must be back as it was, or V8 rejects the result.
setFlagsFromString('--no-lazy');
const script = new Script(readFileSync(filename, 'utf8'), { filename });
setFlagsFromString('--lazy');

const path = cachePath(__dirname);
const staged = `${path}.${process.pid}`;
try {
  // V8 would run a torn file without checking it.
  writeFileSync(staged, script.createCachedData(), { flush: true });
  renameSync(staged, path);
} finally {
  rmSync(staged, { force: true });
}
