// Loopback servers that stand before Vault, beside it, or in its place.

import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { listen } from './server.js';

/** Serves `answer(request, response)` until the test ends. `requests` lists `{method, url, headers, body}`. */
export async function serve(answer, tls) {
  const requests = [];
  const listening = await listen(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: await text(incoming) };
    requests.push(request);
    answer(request, response);
  }, tls);
  return { ...listening, requests };
}

export function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { 'Content-Type': 'application/json', ...headers }).end(JSON.stringify(body));
}

/** An answer that passes the request on to a real Vault, whatever host it names. */
export function relayTo(vault) {
  return ({ method, url, headers, body }, response) => {
    const { pathname, search } = new URL(url, vault.address);
    const ca = vault.caFile && readFileSync(vault.caFile);
    (ca ? https : http)
      .request(vault.address + pathname + search, { method, headers, agent: false, ca }, (incoming) => {
        incoming.pipe(response.writeHead(incoming.statusCode, { 'Content-Type': 'application/json' }));
      })
      .on('error', () => response.destroy())
      .end(body);
  };
}

/** A proxy whose every tunnel leads to one loopback port. `tunnels` lists `{url, headers}`. */
export async function tunnelTo(port, status = 200) {
  const proxy = await serve((_, response) => response.writeHead(405).end());
  const tunnels = [];
  proxy.server.on('connect', ({ url, headers }, client) => {
    tunnels.push({ url, headers });
    client.on('error', () => {}).write(`HTTP/1.1 ${status} Status\r\n\r\n`);
    if (status !== 200) return client.end();
    const upstream = connect(port, '127.0.0.1').on('error', () => client.destroy());
    client.pipe(upstream).pipe(client);
  });
  return { ...proxy, tunnels };
}

/** An authority and a certificate from it, for 127.0.0.1 and vault.test, good for a server or a client. */
export async function certificates(vault) {
  await vault.api('POST', 'sys/mounts/pki', { type: 'pki' });
  await vault.api('POST', 'pki/root/generate/internal', { common_name: 'test', key_type: 'ec', ttl: '48h' });
  await vault.api('POST', 'pki/roles/any', { allow_any_name: true, key_type: 'ec' });
  const { data } = await vault.api('POST', 'pki/issue/any', {
    common_name: 'vault.test',
    ip_sans: '127.0.0.1',
    ttl: '1h',
  });
  return { ca: data.issuing_ca, cert: data.certificate, key: data.private_key };
}
