/** A remote server as the manifest has it. A header may hold `${VARIABLE}`; nothing here is secret. */
export interface Address {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
}

/** Where the bridge finds its address, as JSON. */
export const ADDRESS_VARIABLE = 'ACB_MCP_REMOTE';
export const PLACEHOLDER = /\$\{([A-Za-z_]\w{0,127})\}/g;

export function variablesIn(...texts: readonly string[]): string[] {
  return texts.flatMap((text) => [...text.matchAll(PLACEHOLDER)].map(([, name = '']) => name));
}
