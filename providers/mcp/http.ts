// Node's own fetch ignores proxy variables, and gives up on a reply or an event stream that is silent for five minutes.
import type { FetchLike } from '@modelcontextprotocol/sdk/shared/transport.js';
import { Agent, fetch, ProxyAgent } from 'undici';
import type { Environment } from '../../src/host.ts';
import { proxyFor } from '../cred/vault/proxy.ts';

export interface Http {
  /** It follows no redirect. The SDK follows those that stay within the origin. */
  readonly fetch: FetchLike;
  close(): Promise<void>;
}

const PATIENT = { headersTimeout: 0, bodyTimeout: 0 };

export function httpTo(url: URL, env: Environment): Http {
  const variable = (name: string) => env[name] || env[name.toLowerCase()];
  const proxies = { http: variable('HTTP_PROXY'), https: variable('HTTPS_PROXY'), except: variable('NO_PROXY') };
  const uri = proxyFor(url, proxies);
  const dispatcher = uri ? new ProxyAgent({ uri, ...PATIENT }) : new Agent(PATIENT);
  return {
    fetch: (to, init) => fetch(to, { ...(init as object), redirect: 'manual', dispatcher }) as Promise<Response>,
    close: () => dispatcher.destroy(),
  };
}
