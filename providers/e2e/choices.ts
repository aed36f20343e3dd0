import type { Environment } from '../../src/api/index.ts';
import type { Family } from './settings.ts';

/** Looks up a Playwright option that the user chose: its value, '' for a switch, undefined when it is not given. */
export type Choices = (option: string) => string | undefined;

/** Options with which the user brings a browser of their own. */
export const OWN_BROWSER = ['executable-path', 'cdp-endpoint', 'endpoint', 'extension'];

export function choicesIn(words: readonly string[], env: Environment): Choices {
  return (option) => {
    const at = words.findLastIndex((word) => word === `--${option}` || word.startsWith(`--${option}=`));
    const word = words[at];
    if (word === undefined) {
      const value = env[variableOf(option)];
      return value && !(option === 'extension' && /^(false|0)$/.test(value)) ? value : undefined;
    }
    const next = words[at + 1] ?? '';
    return word.includes('=') ? word.slice(word.indexOf('=') + 1) : next.startsWith('-') ? '' : next;
  };
}

export function variableOf(option: string): string {
  return `PLAYWRIGHT_MCP_${option.toUpperCase().replaceAll('-', '_')}`;
}

/** True when `--browser` asks for something that this family's program cannot stand in for. */
export function asksForAnother(chosen: Choices, family: Family): boolean {
  const browser = chosen('browser');
  return browser !== undefined && (browser === 'chrome' ? 'chromium' : browser) !== family;
}
