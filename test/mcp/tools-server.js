// A stdio MCP server that lists its tools in two pages. Each tool tells how the server was started, and what it was sent.
import { createInterface } from 'node:readline';

const tool = (name) => ({ name, description: `The ${name} tool.`, inputSchema: { type: 'object', properties: {} } });
const called = [];
const handlers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'tools', version: '1' },
  }),
  'tools/list': ({ cursor } = {}) =>
    cursor
      ? { tools: ['list_rows', 'drop_index'].map(tool) }
      : { tools: ['query', 'drop_table'].map(tool), nextCursor: 'b' },
  'tools/call': ({ name }) => {
    called.push(name);
    const text = JSON.stringify({
      called,
      cwd: process.cwd(),
      args: process.argv.slice(2),
      setting: process.env.SETTING,
    });
    return { content: [{ type: 'text', text }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: handlers[method]?.(params) ?? {} }));
}
