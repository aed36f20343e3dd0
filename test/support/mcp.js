import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';

/**
 * Starts an MCP stdio server in a test home and shakes hands with it. `options` are those of `home.run`.
 * A line on stdout that is not JSON, or a server that exits, fails every open request.
 */
export async function connectMcp(home, [program, ...args], options = {}) {
  const server = home.run(program, args, { stdio: ['pipe', 'pipe', 'pipe'], ...options });
  const waiting = new Map();
  const failed = new Promise((_, reject) => {
    server.then(({ exitCode, stderr }) => reject(new Error(`the server exited with ${exitCode}: ${stderr}`)));
    createInterface({ input: server.stdout }).on('line', (line) => {
      try {
        const message = JSON.parse(line);
        if (!message.method) waiting.get(message.id)?.(message);
      } catch {
        reject(new Error(`the server printed a line that is not JSON: ${line}`));
      }
    });
  });
  failed.catch(() => {});
  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

  const client = {
    pid: server.pid,
    async request(method, params = {}) {
      const id = waiting.size + 1;
      const reply = new Promise((resolve) => waiting.set(id, resolve));
      send({ id, method, params });
      const { result, error } = await Promise.race([reply, failed]);
      if (error) throw new Error(`${method} failed: ${error.message}`);
      return result;
    },
    tools: async () => (await client.request('tools/list')).tools.map(({ name }) => name),
    /** The tool's result, with its text parts joined as `text`. */
    async call(name, input = {}) {
      const result = await client.request('tools/call', { name, arguments: input });
      const text = result.content.flatMap((part) => part.text ?? []).join('\n');
      return { ...result, isError: result.isError ?? false, text };
    },
    /** Closes stdin, as a harness does, and gives execa's result. */
    close() {
      server.stdin.end();
      return server;
    },
  };
  onTestFinished(async () => {
    const killer = setTimeout(() => server.kill(), 20_000);
    await client.close();
    clearTimeout(killer);
  });
  client.info = await client.request('initialize', {
    protocolVersion: '2025-06-18',
    capabilities: {},
    clientInfo: { name: 'acb-test', version: '1' },
  });
  send({ method: 'notifications/initialized' });
  return client;
}
