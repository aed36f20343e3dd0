// Node's own fetch ignores proxy variables, and gives up on a reply or an event stream that is silent for five minutes.
// src/http's client gives a reply only when it is whole, and the SDK needs a fetch that streams. The proxy rules are shared.
import type { FetchLike } from '@modelcontextprotocol/sdk/shared/transport.js';
import { Agent, fetch, ProxyAgent } from 'undici';
import type { Environment } from '../../src/api/index.ts';
import { AcbError } from '../../src/base/errors.ts';
import { proxiesIn, proxyFor } from '../../src/base/http/proxy.ts';

export interface Http {
  /** It follows no redirect. The SDK follows those that stay within the origin. */
  readonly fetch: FetchLike;
  close(): Promise<void>;
}

const PATIENT = { headersTimeout: 0, bodyTimeout: 0 };

export function httpTo(url: URL, env: Environment): Http {
  const uri = proxyFor(
    url,
    proxiesIn((name) => env[name]),
  );
  if (uri && !(/^https?:/i.test(uri) && URL.canParse(uri))) {
    throw new AcbError('MCP_REMOTE', 'has a proxy that is not an http or https address', {
      hint: "Correct HTTPS_PROXY or HTTP_PROXY, or add the server's host to NO_PROXY.",
    });
  }
  const dispatcher = uri ? new ProxyAgent({ uri, ...PATIENT }) : new Agent(PATIENT);
  return {
    fetch: (to, init) => fetch(to, { ...(init as object), redirect: 'manual', dispatcher }) as Promise<Response>,
    close: () => dispatcher.destroy(),
  };
}
