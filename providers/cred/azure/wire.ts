// The SDK's own HTTP client gives Node its headers as options, which NODE_DEBUG=http prints, token and all; its proxy
// agent shows the proxy's password under DEBUG; and nothing stops a login that hangs. This one takes its place.
import type { ClientRequest, IncomingMessage } from 'node:http';
import {
  createHttpHeaders,
  type HttpClient,
  type PipelineRequest,
  type PipelineResponse,
} from '@azure/core-rest-pipeline';
import type { AcbError } from '../../../src/errors.ts';
import { MIB } from '../../../src/files.ts';
import type { Proxies } from '../vault/proxy.ts';
import { type Route, routeTo } from '../vault/route.ts';
import { networkFault } from './faults.ts';

const LARGEST_REPLY = MIB;
const LONGEST_PAUSE_SECONDS = 2;
const WIDTH = 8;
const VERIFIED = { rejectUnauthorized: true, ca: undefined, cert: undefined, key: undefined, servername: undefined };

export class Wire implements HttpClient {
  readonly #routes = new Map<string, Promise<Route>>();
  /** How the last request ended. The SDK's login reports neither. */
  last: { status?: number; fault?: AcbError } = {};

  /** `peer` names the server in messages. `admits` says which addresses may be asked. */
  constructor(
    readonly peer: string,
    readonly proxies: Proxies,
    readonly admits: (url: URL) => boolean,
    readonly closed: AbortSignal,
  ) {}

  /** What makes one of the SDK's clients use this wire alone. */
  get options() {
    return {
      httpClient: this,
      // Never used. Without it, the SDK parses the process's proxy variables and throws on a bare host:port.
      proxyOptions: { host: 'http://unused.invalid', port: 1 },
      retryOptions: { maxRetries: 2, retryDelayInMs: 200, maxRetryDelayInMs: 1000 },
    };
  }

  async sendRequest(request: PipelineRequest): Promise<PipelineResponse> {
    try {
      const url = new URL(request.url);
      if (!this.admits(url)) throw Object.assign(new Error(), { code: 'ELSEWHERE' });
      const route = await this.#routeTo(url);
      this.closed.throwIfAborted();
      const [incoming, bodyAsText] = await exchange(route.start(url, request.method), request, this.closed);
      const status = incoming.statusCode ?? 0;
      this.last = { status };
      // On an empty body the SDK throws an error that has lost the status.
      return { request, status, headers: headersOf(incoming), bodyAsText: bodyAsText || '{}' };
    } catch (error) {
      this.last = { fault: networkFault(this.peer, error) };
      throw this.last.fault;
    }
  }

  #routeTo(url: URL): Promise<Route> {
    const open = async () => {
      const route = await routeTo(url, { proxies: this.proxies, tls: VERIFIED }, this.closed);
      route.agent.maxSockets = WIDTH;
      this.closed.addEventListener('abort', () => route.agent.destroy());
      return route;
    };
    const route = this.#routes.get(url.origin) ?? open();
    this.#routes.set(url.origin, route);
    return route;
  }
}

function exchange(outgoing: ClientRequest, { headers, body }: PipelineRequest, closed: AbortSignal) {
  return new Promise<[IncomingMessage, string]>((resolve, reject) => {
    const stop = (error: unknown) => {
      reject(error);
      outgoing.destroy();
    };
    closed.addEventListener('abort', stop);
    outgoing.on('error', stop).on('response', (incoming) => {
      let received = Buffer.alloc(0);
      incoming.on('error', stop).on('end', () => resolve([incoming, received.toString()]));
      incoming.on('data', (chunk: Buffer) => {
        received = Buffer.concat([received, chunk]);
        if (received.length > LARGEST_REPLY) stop(Object.assign(new Error(), { code: 'TOO_LARGE' }));
      });
    });
    for (const [name, value] of headers) outgoing.setHeader(name, value);
    outgoing.removeHeader('Accept-Encoding');
    outgoing.end(typeof body === 'string' ? body : undefined);
  });
}

/** The SDK waits as long as it is told to, so it is not told of a long wait, and gives up instead. */
function headersOf({ headers }: IncomingMessage) {
  const kept = Object.entries(headers).filter(
    ([name, value]) => !name.includes('retry-after') || Number(value) <= LONGEST_PAUSE_SECONDS,
  );
  return createHttpHeaders(Object.fromEntries(kept.map(([name, value]) => [name, String(value)])));
}
