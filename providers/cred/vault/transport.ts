// node-vault's own transport follows a redirect from https to http with the token, has no total deadline, takes
// VAULT_SKIP_VERIFY=false for true, and puts the token in its errors. This one takes its place.
import type { ClientRequest } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { AcbError, systemCode } from '../../../src/errors.ts';
import { MIB } from '../../../src/files.ts';
import type { Connection } from './connection.ts';
import { networkFault, notVault, redirectRefused, timedOut } from './faults.ts';
import { isSealed, type Reply, replyOf } from './reply.ts';
import { type Route, routeTo } from './route.ts';

export interface Request {
  readonly method: string;
  readonly uri: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly json?: unknown;
  readonly signal?: AbortSignal | undefined;
  /** Vault answers some bad logins with a 500, and a second try would count towards a lockout. */
  readonly isLogin?: boolean | undefined;
}

/** Where a call stands, for saying what it waited for. */
interface Progress {
  url: URL;
  proxy?: URL | undefined;
  connected: boolean;
}

const RETRY_WAITS_MS = [200, 800];
const LARGEST_REPLY = 32 * MIB;

export class Transport {
  readonly #routes = new Map<string, Promise<Route>>();
  readonly #closed = new AbortController();
  /** How many connections may be open at once. */
  width = 1;

  constructor(readonly connection: Connection) {}

  /** Vault's last answer, whatever its status. Every other outcome is an AcbError. */
  async send(request: Request): Promise<Reply> {
    const progress: Progress = { url: new URL(request.uri), connected: false };
    const deadline = new AbortController();
    const giveUp = () => deadline.abort();
    const timer = setTimeout(giveUp, this.connection.timeoutMs);
    request.signal?.addEventListener('abort', giveUp);
    if (request.signal?.aborted) giveUp();
    try {
      return await this.#retrying(request, progress, deadline.signal);
    } catch (error) {
      if (error instanceof AcbError) throw error;
      throw deadline.signal.aborted ? timedOut(progress) : networkFault(error, progress);
    } finally {
      clearTimeout(timer);
      request.signal?.removeEventListener('abort', giveUp);
    }
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.allSettled([...this.#routes.values()].map(async (route) => (await route).agent.destroy()));
  }

  async #retrying(request: Request, progress: Progress, signal: AbortSignal): Promise<Reply> {
    let reply = await this.#redirected(request, progress, signal);
    for (const usual of RETRY_WAITS_MS) {
      const wait = Math.max(usual * (1 + Math.random() / 2), Number(reply.headers['retry-after']) * 1000 || 0);
      if (!isPassing(reply, request) || wait >= this.connection.timeoutMs) break;
      // At the deadline, the answer in hand says more than "no answer" would.
      if (!(await sleep(wait, true, { signal }).catch(() => false))) break;
      reply = await this.#redirected(request, progress, signal);
    }
    return reply;
  }

  /** Like Vault's CLI: one hop, for these three statuses, and never down to http. */
  async #redirected(request: Request, progress: Progress, signal: AbortSignal): Promise<Reply> {
    const from = new URL(request.uri);
    const reply = await this.#once(request, Object.assign(progress, { url: from }), signal);
    const { location } = reply.headers;
    if (![301, 302, 307].includes(reply.status) || !location) return reply;
    if (!this.connection.followsRedirect) throw redirectRefused(from, 'VAULT_DISABLE_REDIRECTS is set');
    const to = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
    if (to?.protocol !== 'https:' && to?.protocol !== from.protocol) throw redirectRefused(from, 'it is not to https');
    return this.#once(request, Object.assign(progress, { url: to }), signal);
  }

  async #once(request: Request, progress: Progress, signal: AbortSignal): Promise<Reply> {
    const { url } = progress;
    const pending = this.#routes.get(url.origin) ?? routeTo(url, this.connection, this.#closed.signal);
    this.#routes.set(url.origin, pending);
    const route = await pending;
    signal.throwIfAborted();
    route.agent.maxSockets = this.width;
    Object.assign(progress, { proxy: route.proxy, connected: false });
    const outgoing = route.start(url, request.method);
    try {
      return await exchange(outgoing, request, progress, signal);
    } catch (error) {
      // The server may drop an idle connection just as it is used again.
      const dropped = outgoing.reusedSocket && ['ECONNRESET', 'EPIPE'].includes(systemCode(error) ?? '');
      if (dropped && !request.isLogin) return this.#once(request, progress, signal);
      throw error;
    }
  }
}

function isPassing(reply: Reply, { isLogin }: Request): boolean {
  if (reply.status === 500) return !isLogin;
  return [412, 429].includes(reply.status) || (reply.status > 501 && !isSealed(reply));
}

function exchange(outgoing: ClientRequest, request: Request, progress: Progress, signal: AbortSignal): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const stop = (error: unknown) => {
      reject(error);
      outgoing.destroy();
    };
    signal.addEventListener('abort', () => stop(signal.reason));
    outgoing.on('error', stop);
    outgoing.on('socket', (socket) => {
      if (socket.connecting) socket.once('connect', () => Object.assign(progress, { connected: true }));
      else progress.connected = true;
    });
    outgoing.on('response', (incoming) => {
      const chunks: Buffer[] = [];
      let size = 0;
      incoming.on('error', stop);
      incoming.on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size > LARGEST_REPLY) stop(notVault(progress.url.origin, incoming.statusCode ?? 0));
        else chunks.push(chunk);
      });
      incoming.on('end', () => resolve(replyOf(incoming, Buffer.concat(chunks).toString())));
    });
    // Set here, not as options, which NODE_DEBUG=http prints.
    for (const [name, value] of Object.entries(request.headers)) outgoing.setHeader(name, value);
    outgoing.setHeader('X-Vault-Request', 'true');
    if (request.json !== undefined) outgoing.setHeader('Content-Type', 'application/json');
    outgoing.end(request.json === undefined ? undefined : JSON.stringify(request.json));
  });
}
