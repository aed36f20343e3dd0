import { listen } from './server.js';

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
  const { server, port, address } = await listen(handler);
  return { server, port, url: `${address}/` };
}
