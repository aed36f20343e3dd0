import { AcbError, attempt, usageError } from '../base/errors.ts';
import { decodeText, MIB, readText } from '../base/files.ts';
import type { Host } from '../base/host.ts';
import { absolutePath } from '../base/places.ts';

/** The text that `--values-from` names. The flag's word is never quoted: a secret is easily put in its place. */
export async function readValues(host: Host, from = 'none'): Promise<string | undefined> {
  if (from === 'none') return undefined;
  if (from === 'stdin') return fromStdin();
  if (!from.startsWith('file:')) {
    throw usageError('--values-from must be none, stdin or file:PATH');
  }
  // The reader's own message would name the path.
  const text = attempt(() => readText(absolutePath(host, from.slice('file:'.length)), MIB));
  if (text !== undefined) return text;
  throw refusal('--values-from names no readable text file of up to 1 MiB', 'Check the path. For a pipe, use stdin.');
}

async function fromStdin(): Promise<string> {
  if (process.stdin.isTTY) throw refusal('stdin is a terminal, which would show the values', 'Pipe the JSON in.');
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MIB) throw refusal('the values are larger than the limit of 1 MiB');
  }
  return decodeText(Buffer.concat(chunks), 'stdin');
}

function refusal(message: string, hint?: string): AcbError {
  return new AcbError('ONBOARD_REFUSED', message, { hint });
}
