import type { JSONRPCMessage, JSONRPCRequest, RequestId } from '@modelcontextprotocol/sdk/types.js';
import type { Environment } from '../../src/api/index.ts';
import { AcbError } from '../../src/base/errors.ts';
import type { Address } from './address.ts';
import { faultOf, statusOf } from './faults.ts';
import { hungUp, Remote } from './remote.ts';

export interface Client {
  send(message: JSONRPCMessage): void;
  note(line: string): void;
}

const HANDSHAKE_MS = 60_000;
const INTERNAL_ERROR = -32603;

/** Carries one client's messages to a remote server. A request that fails gets an error, and an ended session is renewed. */
export class Bridge {
  readonly #waiting = new Set<RequestId>();
  #initialize: JSONRPCRequest | undefined;
  #remote: Remote | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly address: Address,
    private readonly env: Environment,
    private readonly client: Client,
  ) {}

  get isIdle(): boolean {
    return this.#waiting.size === 0;
  }

  forward(message: JSONRPCMessage): void {
    if (isRequest(message)) this.#waiting.add(message.id);
    else if ('method' in message && message.method === 'notifications/cancelled') {
      this.#waiting.delete(message.params?.requestId as RequestId);
    }
    this.#enqueue(message, true);
  }

  async close(): Promise<void> {
    const remote = this.#remote;
    this.#remote = undefined;
    await remote?.close();
  }

  /** Messages leave in order, but a request, which may take minutes, holds up no other. */
  #enqueue(message: JSONRPCMessage, mayRetry: boolean): void {
    const fail = (error: unknown) => this.#fail(isRequest(message) ? message.id : undefined, error);
    const step = async () => {
      if (isRequest(message) && message.method === 'initialize') {
        this.#initialize = message;
        return this.#deliver((await this.#open(message)).reply);
      }
      const remote = this.#remote ?? (await this.#renew());
      const sent = remote.send(message).catch((error) => {
        // A server that has forgotten the session has done nothing with the message.
        if (!mayRetry || statusOf(error) !== 404 || !remote.hasSession) return fail(error);
        if (this.#remote === remote) this.#remote = undefined;
        this.#enqueue(message, false);
      });
      if (!isRequest(message)) await sent;
    };
    this.#queue = this.#queue.then(step).catch(fail);
  }

  async #open(initialize: JSONRPCRequest): Promise<{ remote: Remote; reply: JSONRPCMessage }> {
    await this.close();
    const remote: Remote = new Remote(this.address, this.env, {
      message: (message) => this.#deliver(message),
      lost: (id) => {
        if (id === undefined) void this.close();
        for (const each of this.#waiting) if (id === undefined || id === each) this.#fail(each, hungUp());
      },
    });
    try {
      const reply = await remote.open(initialize, AbortSignal.timeout(HANDSHAKE_MS));
      this.#remote = remote;
      return { remote, reply };
    } catch (error) {
      await remote.close();
      throw error;
    }
  }

  async #renew(): Promise<Remote> {
    if (!this.#initialize) throw new AcbError('MCP_REMOTE', 'must be sent initialize first');
    const { remote } = await this.#open(this.#initialize);
    await remote.send({ jsonrpc: '2.0', method: 'notifications/initialized' });
    return remote;
  }

  #deliver(message: JSONRPCMessage): void {
    if (!('method' in message) && message.id !== undefined) this.#waiting.delete(message.id);
    this.client.send(message);
  }

  #fail(id: RequestId | undefined, error: unknown): void {
    const message = `acb: ${faultOf(this.address.url, error)}`;
    this.client.note(message);
    if (id !== undefined && this.#waiting.has(id)) {
      this.#deliver({ jsonrpc: '2.0', id, error: { code: INTERNAL_ERROR, message } });
    }
  }
}

function isRequest(message: JSONRPCMessage): message is JSONRPCRequest {
  return 'method' in message && 'id' in message;
}
