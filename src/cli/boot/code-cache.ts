// Compiling is much of a short run, so V8's compiled form of acb's bundle is kept beside it.
import { readFileSync } from 'node:fs';
import { Script } from 'node:vm';

/** The bundle's name, which holds a hash of its text. */
declare const ACB_BUNDLE: string;

/** Beside the code, and so no easier to tamper with. Compiled code fits one Node only. */
export const CACHE = `${__dirname}/${ACB_BUNDLE}.${process.version}-${process.platform}-${process.arch}.cache`;

export function compile(cachedData?: Buffer): Script {
  const filename = `${__dirname}/${ACB_BUNDLE}.cjs`;
  // Quicker than having readFileSync decode it.
  return new Script(readFileSync(filename).toString(), { filename, cachedData });
}

export function run(script: Script): void {
  const boot: Boot = { isPrecompiled: script.cachedDataRejected === false, importModule: (url) => import(url) };
  script.runInThisContext()(require, boot);
}
