import { setTimeout as sleep } from 'node:timers/promises';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { excerptOf } from '../process/excerpt.ts';
import { GRACE_MS } from '../process/tree.ts';
import type { AgentContext } from './context.ts';
import { offersOf } from './offers.ts';
import { promptOf } from './prompt.ts';
import { callTool, failure, RESULT_BYTES, type ToolResult } from './tools/call.ts';
import { toolsFor } from './tools/schema.ts';

/** Serves on stdio until the client leaves or `stop` aborts. `settle` runs for each call, so an edit holds at once. */
export async function serveMcp(settle: () => AgentContext, stop: AbortSignal): Promise<void> {
  const first = settle();
  const instructions = excerptOf(promptOf(offersOf(first), first.role, 'tools'), RESULT_BYTES);
  const server = new Server(
    { name: 'acb', version: first.host.version },
    { capabilities: { tools: {} }, instructions },
  );
  const tools = toolsFor(first.role).map(({ parameters, readsOnly, ...tool }) => ({
    ...tool,
    inputSchema: parameters,
    annotations: { readOnlyHint: readsOnly },
  }));
  const running = new Set<Promise<ToolResult>>();
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    const call = (async () => callTool(settle(), params.name, params.arguments, signal))().catch(failure);
    running.add(call);
    const { text, isError } = await call.finally(() => running.delete(call));
    return { content: [{ type: 'text', text }], isError };
  });
  const left = new Promise((resolve) => {
    process.stdin.once('end', resolve).once('close', resolve);
    process.stdout.on('error', resolve);
    stop.addEventListener('abort', resolve);
  });
  await server.connect(new StdioServerTransport());
  await left;
  // A script may send its requests and close the pipe at once, so a quick call is still answered.
  const answered = Promise.all(running).then(() => new Promise(setImmediate));
  if (!stop.aborted) await Promise.race([answered, sleep(GRACE_MS, undefined, { ref: false })]);
  // Closing aborts each call, which then ends its command and takes back what it lent.
  await server.close();
  await Promise.all(running);
}
