/** The pack's name holds a hash of its text: V8 itself checks only the length. */
declare const ACB_PACK: string;

export function packPath(folder: string): string {
  return `${folder}/${ACB_PACK}.cjs`;
}

/** Beside the code, and so no easier to tamper with. Compiled code fits one Node only. */
export function cachePath(folder: string): string {
  return `${folder}/${ACB_PACK}.${process.version}-${process.platform}-${process.arch}.cache`;
}
