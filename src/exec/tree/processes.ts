import { spawnSync } from 'node:child_process';
import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from 'node:fs';
import { attempt } from '../../errors.ts';
import { exists, MIB } from '../../files.ts';

/** A live process. */
export interface Process {
  readonly pid: number;
  readonly parent: number;
  /** Its session, or its group where the system does not tell the session. */
  readonly leader: number;
  /** Tells it from a later process with the same id. */
  readonly started: string;
  /** Its environment, its limits and where its output goes, as far as this user may see them. */
  traits(): string;
}

const scratch = Buffer.allocUnsafe(1024);

/** The live processes. Those with an id below `lowest`, or older than the process `elder`, may be left out. */
export function listProcesses(lowest = 0, elder?: number): Process[] {
  if (!exists('/proc/self/stat')) return listWithPs();
  const since = Number((elder && readProcess(elder)?.started) ?? 0);
  return readdirSync('/proc')
    .flatMap((name) => (Number(name) >= lowest ? (readProcess(Number(name)) ?? []) : []))
    .filter(({ started }) => Number(started) >= since);
}

/** The id that the system gave out last; 0 where it does not say. */
export function newestPid(): number {
  return Number(readSmall('/proc/loadavg').split(' ')[4]) || 0;
}

/** For systems without /proc. One call lists everything, where tree-kill starts a program for each process. */
export function listWithPs(): Process[] {
  const args = ['axeww', '-o', 'pid=,ppid=,pgid=,stat=,lstart=,command='];
  const listing = spawnSync('/bin/ps', args, { env: {}, encoding: 'latin1', maxBuffer: 256 * MIB, timeout: 5000 });
  return (listing.stdout ?? '').split('\n').flatMap((line) => {
    const [pid, parent, leader, state, ...rest] = line.trim().split(/ +/);
    if (!state || state.startsWith('Z') || !Number(pid)) return [];
    const started = rest.slice(0, 5).join(' ');
    return { pid: Number(pid), parent: Number(parent), leader: Number(leader), started, traits: () => line };
  });
}

function readProcess(pid: number): Process | undefined {
  const stat = readSmall(`/proc/${pid}/stat`);
  // The program's name comes first, in brackets, and may hold anything.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, parent, , session] = fields;
  const [threads, started] = [fields[17], fields[19]];
  if (!started || ((state === 'Z' || state === 'X') && Number(threads) <= 1)) return undefined;
  const traits = () =>
    [
      orNothing(() => readFileSync(`/proc/${pid}/environ`, 'latin1')),
      orNothing(() => readFileSync(`/proc/${pid}/limits`, 'latin1')),
      orNothing(() => readlinkSync(`/proc/${pid}/fd/1`)),
      orNothing(() => readlinkSync(`/proc/${pid}/fd/2`)),
    ].join('\0');
  return { pid, parent: Number(parent), leader: Number(session), started, traits };
}

function readSmall(path: string): string {
  return orNothing(() => {
    const file = openSync(path, 'r');
    try {
      return scratch.toString('latin1', 0, readSync(file, scratch));
    } finally {
      closeSync(file);
    }
  });
}

/** A process can end at any moment, or belong to someone else. */
function orNothing(read: () => string): string {
  return attempt(read) ?? '';
}
