import type { Host } from '../host.ts';

/** One entry of a harness's MCP configuration, in harness-neutral terms. */
export interface Server {
  readonly name: string;
  /** Empty for a remote server. */
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly url: string | undefined;
  readonly headers: Readonly<Record<string, string>>;
}

/** A harness: where it keeps its files, and how it spells what providers ask for. */
export interface Adapter {
  readonly name: string;
  readonly description: string;
  /** Variables that it sets for the commands it runs. They are inherited and can be unset, so they prove nothing. */
  readonly markers: readonly string[];
  /** Its own folder; a Vault identity file may sit there. */
  folder(host: Host): string;
}
