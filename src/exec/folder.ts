import { mkdirSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { AcbError, reasonOf } from '../errors.ts';
import type { Host } from '../host.ts';

/** One exec's own folder, for delivered files and the child's pipes. */
export class PrivateFolder {
  /** Undefined when no temporary folder can be written to, which only `files` cannot do without. */
  readonly path: string | undefined;
  #fault = '';

  constructor(host: Host, invocationId: string) {
    // The runtime folder comes first because it is in memory.
    const { XDG_RUNTIME_DIR, TMPDIR, TEMP } = host.env;
    for (const base of host.platform === 'win32' ? [TEMP] : [XDG_RUNTIME_DIR, TMPDIR, '/tmp']) {
      if (!base || !isAbsolute(base)) continue;
      try {
        const path = join(base, `acb-${invocationId}`);
        mkdirSync(path, { mode: 0o700 });
        this.path = path;
        return;
      } catch (error) {
        this.#fault = ` in ${base}: ${reasonOf(error)}`;
      }
    }
  }

  /** The path, for a use that cannot do without it. */
  require(): string {
    if (this.path) return this.path;
    throw new AcbError('EXEC_ERROR', `cannot make a private folder${this.#fault}`, {
      hint: 'Set TMPDIR to a folder that you can write to.',
    });
  }

  write(name: string, text: string): string {
    const path = join(this.require(), name);
    try {
      writeFileSync(path, text, { mode: 0o600, flag: 'wx' });
      return path;
    } catch (error) {
      throw new AcbError('EXEC_ERROR', `cannot write ${path}: ${reasonOf(error)}`, {
        hint: 'Set TMPDIR to a folder that has room.',
      });
    }
  }

  remove(): void {
    if (!this.path) return;
    try {
      // It is usually empty, and the recursive way has a module to load.
      rmdirSync(this.path);
    } catch {
      try {
        rmSync(this.path, { recursive: true, force: true, maxRetries: 3 });
      } catch (error) {
        throw new AcbError('EXEC_ERROR', `cannot remove ${this.path}: ${reasonOf(error)}`);
      }
    }
  }
}
