import type { Host } from '../../src/api/index.ts';
import { MIB, readText } from '../../src/base/files.ts';
import { absolutePath } from '../../src/base/places.ts';
import { type Choices, choicesIn } from './choices.ts';

/** What a command does with the browser, and which of Playwright's options it settles itself. */
export interface Use {
  /**
   * `server`: the capability's own MCP server. `mcp`: the user's. `cli`: the agent CLI. `upkeep`: needs no browser.
   * `classic`: Playwright's other commands, such as `screenshot` and `test`. `program`: anything else.
   */
  readonly kind: 'server' | 'mcp' | 'cli' | 'upkeep' | 'classic' | 'program';
  readonly chosen: Choices;
  has(option: string): boolean;
}

const UPKEEP = /^(install|install-deps|install-browser|uninstall|help|-h|--help|-V|--version)$/;

export function useOf(command: readonly string[], host: Host): Use {
  const kind = kindOf(command);
  // A user's own server may be set up through its variables, too.
  const given = choicesIn(kind === 'mcp' || kind === 'cli' ? command : [], kind === 'mcp' ? host.env : {});
  const config = configChoices(given('config'), host);
  const chosen: Choices = (option) => given(option) ?? (config[option] === undefined ? undefined : `${config[option]}`);
  return { kind, chosen, has: (option) => chosen(option) !== undefined };
}

export function kindOf([program, verb = 'help', next = 'help']: readonly string[]): Use['kind'] {
  if (program === undefined) return 'server';
  if (program !== 'playwright') return 'program';
  if (UPKEEP.test(verb === 'cli' ? next : verb)) return 'upkeep';
  return verb === 'mcp' || verb === 'cli' ? verb : 'classic';
}

/** Variables outrank Playwright's config file, so acb must not set what that file does. */
function configChoices(path: string | undefined, host: Host): Record<string, unknown> {
  if (!path) return {};
  try {
    const { browser = {}, outputDir, extension } = JSON.parse(readText(absolutePath(host, path), MIB) ?? '');
    return {
      browser: browser.launchOptions?.channel ?? browser.browserName,
      'executable-path': browser.launchOptions?.executablePath,
      sandbox: browser.launchOptions?.chromiumSandbox,
      'user-data-dir': browser.userDataDir,
      isolated: browser.isolated,
      'cdp-endpoint': browser.cdpEndpoint,
      endpoint: browser.remoteEndpoint,
      'output-dir': outputDir,
      extension: extension || undefined,
    };
  } catch {
    // An INI file, which may name a profile, or a broken one, which Playwright reports.
    return { isolated: false };
  }
}
