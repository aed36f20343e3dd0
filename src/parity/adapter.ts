/** One entry of a harness's MCP configuration, in harness-neutral terms. */
export interface Server {
  readonly name: string;
  /** Empty for a remote server. */
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly url: string | undefined;
  readonly headers: Readonly<Record<string, string>>;
}
