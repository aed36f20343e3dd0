import type { Koffi } from '../../../../src/base/koffi.ts';

/** A blob that asks for a password must fail, not wait at a dialog that nobody sees. */
const UI_FORBIDDEN = 1;

/** Copies the plain bytes out of Windows' buffer. */
export type Reader = () => Buffer;

/** Has Windows decrypt a blob, and wipes the result after `use`. Gives Windows' error number if it refuses. */
export function decrypt<T>(koffi: Koffi, blob: Buffer, use: (read: Reader) => T): { result: T } | { error: number } {
  const kernel = koffi.load('kernel32.dll');
  const bytes = koffi.pointer(koffi.struct({ size: 'uint32_t', data: 'void *' }));
  const unprotect = koffi
    .load('crypt32.dll')
    .func('__stdcall', 'CryptUnprotectData', 'int', [
      bytes,
      ...Array<string>(4).fill('void *'),
      'uint32_t',
      koffi.out(bytes),
    ]);
  const lastError = kernel.func('uint32_t __stdcall GetLastError()');
  const copy = kernel.func('void __stdcall RtlMoveMemory(void *to, void *from, size_t size)');
  const wipe = kernel.func('void __stdcall RtlZeroMemory(void *data, size_t size)');
  const free = kernel.func('void * __stdcall LocalFree(void *data)');

  const plain = { size: 0, data: null };
  if (!unprotect({ size: blob.length, data: blob }, null, null, null, null, UI_FORBIDDEN, plain)) {
    return { error: lastError() };
  }
  const read = () => {
    const buffer = Buffer.alloc(plain.size);
    copy(buffer, plain.data, plain.size);
    return buffer;
  };
  try {
    return { result: use(read) };
  } finally {
    wipe(plain.data, plain.size);
    free(plain.data);
  }
}
