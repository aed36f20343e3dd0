// The calls on terminals that Node lacks. The numbers are Linux's, on x64 and arm64.
import type { Koffi } from '../../base/koffi.ts';

const TIOCSCTTY = 0x540e;
const TIOCGWINSZ = 0x5413;
const TIOCSWINSZ = 0x5414;
const TERMIOS_BYTES = 60;
const VEOF_AT = 21;
const POLLIN = 1;

export type Libc = ReturnType<typeof bindLibc>;

/** A terminal's modes are its `struct termios`, in hex. */
export function bindLibc(koffi: Koffi) {
  const libc = koffi.load(null);
  const ioctl = libc.func('int ioctl(int, unsigned long, ...)');
  const tcgetattr = libc.func('int tcgetattr(int, void *)');
  const tcsetattr = libc.func('int tcsetattr(int, int, void *)');
  const cfmakeraw = libc.func('void cfmakeraw(void *)');
  const poll = libc.func('int poll(void *, unsigned long, int)');
  return {
    unlockpt: libc.func('int unlockpt(int)') as (master: number) => number,
    ptsname: libc.func('const char *ptsname(int)') as (master: number) => string,
    getpgrp: libc.func('int getpgrp()') as () => number,
    tcgetpgrp: libc.func('int tcgetpgrp(int)') as (fd: number) => number,
    tcsetpgrp: libc.func('int tcsetpgrp(int, int)') as (fd: number, group: number) => number,
    control: (fd: number): void => ioctl(fd, TIOCSCTTY, 'void *', null),
    hasInput: (fd: number): boolean => poll(Int32Array.of(fd, POLLIN), 1, 0) > 0,
    modesOf(fd: number): string {
      const modes = Buffer.alloc(TERMIOS_BYTES);
      tcgetattr(fd, modes);
      return modes.toString('hex');
    },
    setModes: (fd: number, modes: string): void => tcsetattr(fd, 0, Buffer.from(modes, 'hex')),
    rawOf(modes: string): string {
      const raw = Buffer.from(modes, 'hex');
      cfmakeraw(raw);
      return raw.toString('hex');
    },
    endOfFileKey: (modes: string): Buffer => Buffer.from(modes, 'hex').subarray(VEOF_AT, VEOF_AT + 1),
    copySize(from: number, to: number): void {
      const size = Buffer.alloc(8);
      if (ioctl(from, TIOCGWINSZ, 'void *', size) === 0) ioctl(to, TIOCSWINSZ, 'void *', size);
    },
  };
}
