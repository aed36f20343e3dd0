import { Writable } from 'node:stream';
import { type ExecRequest, runExec } from './run.ts';
import { abortSignals, type Ending } from './tree/supervise.ts';

export interface Captured extends Ending {
  readonly stdout: string;
  readonly stderr: string;
  /** acb's own remarks. */
  readonly notes: readonly string[];
  readonly isTruncated: boolean;
}

export interface CaptureOptions {
  /** For each stream. Of longer output the start and the end are kept. */
  readonly limitBytes?: number;
  /** Ends the command and its tree. */
  readonly signal?: AbortSignal;
}

/** The whole exec, with no input and its output kept. That is always masked: `mask = false` is for a terminal. */
export async function captureExec(request: ExecRequest, options: CaptureOptions = {}): Promise<Captured> {
  const { limitBytes = 64 * 1024, signal } = options;
  const [stdout, stderr] = [new Excerpt(limitBytes), new Excerpt(limitBytes)];
  const notes: string[] = [];
  const ending = await runExec(request, {
    stdin: 'ignore',
    sinks: () => [stdout, stderr],
    isOwn: false,
    signals: signal && abortSignals(signal),
    note: (line) => notes.push(line),
  });
  return { ...ending, stdout: stdout.text(), stderr: stderr.text(), notes, isTruncated: stdout.cut + stderr.cut > 0 };
}

export function excerptOf(text: string, limitBytes: number): string {
  return new Excerpt(limitBytes).end(text).text();
}

/** Keeps the start and the end of a stream. */
export class Excerpt extends Writable {
  cut = 0;
  #kept: Buffer = Buffer.alloc(0);
  readonly #headBytes: number;

  constructor(private readonly limit: number) {
    super();
    this.#headBytes = Math.floor(limit / 2);
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    const all = Buffer.concat([this.#kept, chunk]);
    const excess = Math.max(all.length - this.limit, 0);
    this.#kept = excess
      ? Buffer.concat([all.subarray(0, this.#headBytes), all.subarray(this.#headBytes + excess)])
      : all;
    this.cut += excess;
    done();
  }

  text(): string {
    if (this.cut === 0) return this.#kept.toString();
    const [head, tail] = [this.#kept.subarray(0, this.#headBytes), this.#kept.subarray(this.#headBytes)];
    return `${head}\n[acb: ${this.cut} bytes left out]\n${tail}`;
  }
}
