// What went wrong with a remote server, in acb's own words: a server's reply, or the SDK's error, may quote a token.
import { SseError } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { AcbError, systemCode } from '../../src/base/errors.ts';

export function faultOf(url: string, error: unknown): string {
  return `${new URL(url).origin} ${causeOf(error)}`;
}

export function statusOf(error: unknown): number | undefined {
  const code = error instanceof StreamableHTTPError || error instanceof SseError ? error.code : undefined;
  return code !== undefined && code >= 300 ? code : undefined;
}

function causeOf(error: unknown): string {
  if (error instanceof AcbError) return error.message;
  const status = statusOf(error);
  if (status === 401 || status === 403) return `refused access (HTTP ${status})`;
  if (status && status < 400) return `redirects to another address (HTTP ${status}), which acb does not follow`;
  if (status) return `answered HTTP ${status}`;
  const code = systemCode((error as Error | undefined)?.cause);
  return code ? `cannot be reached (${code})` : 'did not answer as an MCP server does';
}
