import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';

export type Table = Readonly<Record<string, unknown>>;

/** An answer of any status. All of it may be secret, so it is tested and never shown. */
export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly text: string;
  /** Undefined unless the text is a JSON object. */
  readonly body: Table | undefined;
}

export function replyOf({ statusCode = 0, headers }: IncomingMessage, text: string): Reply {
  let body: Table | undefined;
  try {
    body = tableAt(JSON.parse(text));
  } catch {
    // The parser's message would quote the text.
  }
  return { status: statusCode, headers, text, body };
}

/** The object that these keys lead to, if it is one. */
export function tableAt(root: unknown, ...keys: string[]): Table | undefined {
  if (typeof root !== 'object' || root === null || Array.isArray(root)) return undefined;
  const [key, ...rest] = keys;
  return key === undefined ? (root as Table) : tableAt((root as Table)[key], ...rest);
}

/** Whether one of Vault's error messages matches. */
export function says({ body }: Reply, pattern: RegExp): boolean {
  return Array.isArray(body?.errors) && body.errors.some((error) => typeof error === 'string' && pattern.test(error));
}

export function succeeded({ status, body }: Reply): boolean {
  return status === 204 || (status === 200 && body !== undefined);
}

export function isSealed(reply: Reply): boolean {
  return reply.status === 503 && says(reply, /sealed|not initialized/i);
}

export function isDeadToken(reply: Reply): boolean {
  return reply.status === 403 && says(reply, /invalid token|bad token/i);
}
