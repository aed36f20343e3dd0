// A stdio MCP server with one tool, `ping_<label>`. The label shows which config entry started it.
import { createInterface } from 'node:readline';

const [label] = process.argv.slice(2);
const tool = { name: `ping_${label}`, description: 'Answers pong.', inputSchema: { type: 'object', properties: {} } };
const handlers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: label, version: '1' },
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools: [tool] }),
  'tools/call': () => ({ content: [{ type: 'text', text: `pong ${label}` }] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = handlers[method]
    ? { result: handlers[method](params) }
    : { error: { code: -32601, message: 'no such method' } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}
