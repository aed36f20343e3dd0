import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Host } from '../../host.ts';
import { GUARD_VARIABLE, Sweep } from './sweep.ts';
import type { Launch, Tree, TreeOptions } from './tree.ts';

/** Waits, in a session of its own, for its input to close. Only acb's death does that: `release` kills it first. */
const GUARD = 'trap "" HUP INT TERM; read -r root; read -r _; exec "$@" "$root"';
const WITNESS = 'ulimit -c 0; exec /bin/cat';
const WITNESS_WAIT_MS = 100;

export class PosixTree implements Tree {
  readonly isGuarded: boolean;
  readonly #marker: string;
  readonly #guard: ChildProcess;
  #witness: ChildProcess | undefined;
  #sweep: Sweep | undefined;

  constructor(host: Host, { marker, folder = '' }: TreeOptions) {
    const cleanup = [host.node, join(dirname(host.entry), 'guard.cjs'), marker, folder];
    this.#marker = marker;
    this.#guard = startShell(GUARD, cleanup, true);
    this.isGuarded = this.#guard.pid !== undefined;
  }

  spawn({ program, argv, env, stdio, cwd }: Launch): ChildProcess {
    // A session of its own holds the tree best, but would cut the command off from /dev/tty and Ctrl-C.
    const detached = !hasTerminal();
    if (!detached) this.#witness = startShell(WITNESS, [], false);
    const marked = Object.values(env).some((value) => value?.includes(this.#marker))
      ? env
      : { ...env, ACB_TREE: [env.ACB_TREE, this.#marker].filter(Boolean).join(',') };
    const startedAt = process.uptime();
    const child = spawn(program, argv.slice(1), { argv0: argv[0], env: marked, stdio, cwd, detached });
    if (child.pid === undefined) return child;
    this.#guard.stdin?.write(`${child.pid}\n`);
    const sweep = new Sweep(this.#marker, child.pid, startedAt);
    this.#sweep = sweep;
    return child.once('exit', () => sweep.forgetRoot());
  }

  async interrupt(signal: NodeJS.Signals): Promise<boolean> {
    if (signal !== 'SIGHUP' && (await this.#reachedGroup(signal))) return false;
    this.#sweep?.signal(signal);
    return true;
  }

  async end(): Promise<number[]> {
    return this.#sweep?.end() ?? [];
  }

  release(): void {
    for (const helper of [this.#guard, this.#witness]) if (helper?.pid) helper.kill('SIGKILL');
    this.#witness = undefined;
  }

  /** Node cannot tell Ctrl-C from `kill -INT`. An idle process in acb's group can: only the first ends it too. */
  async #reachedGroup(signal: NodeJS.Signals): Promise<boolean> {
    const witness = this.#witness;
    if (!witness?.pid) return false;
    this.#witness = startShell(WITNESS, [], false);
    if (witness.exitCode === null && witness.signalCode === null) {
      const timer = setTimeout(() => witness.kill('SIGKILL'), WITNESS_WAIT_MS);
      await new Promise((resolve) => witness.once('exit', resolve));
      clearTimeout(timer);
    }
    return witness.signalCode === signal;
  }
}

function startShell(script: string, args: readonly string[], detached: boolean): ChildProcess {
  const shell = spawn('/bin/sh', ['-c', script, 'acb-guard', ...args], {
    env: { [GUARD_VARIABLE]: '1' },
    stdio: ['pipe', 'ignore', 'ignore'],
    cwd: '/',
    detached,
  });
  // A shell that did not start has no pid, which is how callers learn of it.
  shell.on('error', () => {}).stdin?.on('error', () => {});
  shell.unref();
  return shell;
}

function hasTerminal(): boolean {
  try {
    closeSync(openSync('/dev/tty', constants.O_RDONLY | constants.O_NONBLOCK));
    return true;
  } catch {
    return false;
  }
}
