import { randomUUID } from 'node:crypto';
import { connect } from 'node:net';
import { expect } from 'vitest';
import { MANIFEST } from '../support/home.js';
import { serve } from '../support/page.js';
import { background, browserHome, playwright } from './support.js';

// These are looked for in the argv of every process, so no test that runs alongside may have the same.
export const [TOKEN, PASSWORD] = [`made-up-token-${randomUUID()}`, `made-up-password-${randomUUID()}`];
export const LOGIN = `Basic ${Buffer.from(`agent:${PASSWORD}`).toString('base64')}`;

/** It has no browser of its own, so whatever works is remote. */
export function remoteHome(endpoint) {
  const home = browserHome(`backend = "remote"\nendpoint = "${endpoint}"`);
  home.env.PATH = home.bin;
  return home;
}

export async function runServer(env = {}) {
  const server = playwright(browserHome(), ['run-server', '--host', '127.0.0.1', '--port', '0'], { env });
  return new URL((await background(server, /ws:\/\/\S+\s/))[0]);
}

/** The address of a gate before `target` that wants both the token and the login, as a hosted browser does. */
export async function gated(target) {
  const { server, port } = await serve();
  server.on('upgrade', (request, socket) => {
    socket.on('error', () => {});
    if (!request.url.includes(`token=${TOKEN}`) || request.headers.authorization !== LOGIN) {
      return socket.end('HTTP/1.1 401 Unauthorized\r\n\r\n');
    }
    const upstream = connect(target.port, target.hostname).on('error', () => socket.destroy());
    const path = target.pathname.includes('/devtools/') ? target.pathname : request.url;
    const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    upstream.write(`GET ${path} HTTP/1.1\r\n${headers.join('')}\r\n`);
    socket
      .on('close', () => upstream.destroy())
      .pipe(upstream)
      .pipe(socket);
  });
  return `ws://agent:${PASSWORD}@127.0.0.1:${port}${target.pathname}?token=${TOKEN}`;
}

export function expectNoSecret(home, text) {
  for (const secret of [TOKEN, PASSWORD, LOGIN]) {
    expect(text).not.toContain(secret);
    expect(home.filesHolding(secret).filter((path) => path !== home.path(MANIFEST))).toEqual([]);
  }
}
