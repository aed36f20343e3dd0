import { readFileSync } from 'node:fs';
import { Script } from 'node:vm';

/** Each pack's name, with its chunks. The name holds a hash of its text: V8 itself checks only the length. */
declare const ACB_PACKS: Readonly<Record<string, readonly string[]>>;

/** The first is the one that every run loads. */
export const PACKS = ACB_PACKS;

/** Beside the code, and so no easier to tamper with. Compiled code fits one Node only. */
export function cachePath(pack: string): string {
  return `${__dirname}/${pack}.${process.version}-${process.platform}-${process.arch}.cache`;
}

export function compile(name: string, cachedData?: Buffer): Script {
  const filename = `${__dirname}/${name}`;
  return new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
}
