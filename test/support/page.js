import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

export const TITLE = 'Loopback page';
const PAGE = `<!doctype html><title>${TITLE}</title><link rel="icon" href="data:,">
<button onclick="this.textContent = 'Pressed'; fetch('/pressed')">Press me</button>`;

/** A page with one button, served until the test ends. `requests` lists the paths asked for; a click asks for /pressed. */
export async function servePage() {
  const requests = [];
  const { url } = await serve((request, response) => {
    requests.push(request.url);
    response.setHeader('content-type', 'text/html').end(PAGE);
  });
  return { url, requests };
}

/** An HTTP server on a free loopback port, until the test ends. */
export async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server, 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return { server, port, url: `http://127.0.0.1:${port}/` };
}
