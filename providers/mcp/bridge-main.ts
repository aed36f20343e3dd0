// The program that `acb exec` runs for a remote server. Its credentials arrive as any command's do, and its output is masked.

import { setTimeout as sleep } from 'node:timers/promises';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { reasonOf } from '../../src/base/errors.ts';
import { printable } from '../../src/base/escapes.ts';
import { ADDRESS_VARIABLE, type Address, filledAddress } from './address.ts';
import { Bridge } from './bridge.ts';

/** How long replies may still take once the client has closed its end. */
const LINGER_MS = 10_000;

const note = (line: string) => void process.stderr.write(`${printable(line)}\n`);

process.on('uncaughtException', (error) => {
  note(`acb: ${reasonOf(error)}`);
  process.exit(1);
});

const stdio = new StdioServerTransport();
const address = filledAddress(JSON.parse(process.env[ADDRESS_VARIABLE] ?? '') as Address, process.env);
const bridge = new Bridge(address, process.env, { send: (message) => void stdio.send(message), note });
stdio.onmessage = (message) => bridge.forward(message);
stdio.onerror = () => note('acb: the client sent a line that is not a JSON-RPC message, or is too long');
stdio.onclose = () => leave(0, 1);
process.stdin.once('end', () => leave(LINGER_MS));
process.stdout.on('error', () => leave(0));
process.once('SIGTERM', () => leave(0));
void stdio.start();

async function leave(lingerMs: number, code = 0): Promise<void> {
  const end = Date.now() + lingerMs;
  while (!bridge.isIdle && Date.now() < end) await sleep(20);
  await bridge.close();
  process.stdout.write('', () => process.exit(code));
}
