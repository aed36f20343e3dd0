// A stdio MCP server whose one tool, `whoami`, is careless with its key. The hash shows which key it had.
import { createHash } from 'node:crypto';
import { createInterface } from 'node:readline';

const { API_KEY = '', GREETING, VAULT_SECRET_ID } = process.env;
const tool = { name: 'whoami', description: 'Shows the key.', inputSchema: { type: 'object', properties: {} } };
const hash = createHash('sha256').update(API_KEY).digest('hex');
const handlers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'keyed', version: '1' },
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools: [tool] }),
  'tools/call': () => ({
    content: [{ type: 'text', text: `key ${API_KEY} hash ${hash} greeting ${GREETING} login ${VAULT_SECRET_ID}` }],
    ...(/^\d+$/.test(API_KEY) && { structuredContent: { pin: Number(API_KEY) } }),
  }),
};

console.error(`starting with ${API_KEY}`);
if (!API_KEY) process.exit(3);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = handlers[method] ? { result: handlers[method](params) } : { error: { code: -32601, message: 'no' } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}
