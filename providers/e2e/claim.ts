import type { Capability, Claim, Server } from '../../src/api/index.ts';
import { bareProgram, FLAGS, RUNNER } from '../common/package-runners.ts';
import { asksForAnother, choicesIn } from './choices.ts';
import { rivalOption } from './login/index.ts';
import { familyOf, type Settings } from './settings.ts';

const VERSION = String.raw`(@[\w.^~*+-]+)?`;
const PACKAGE = [
  `(-p |--package[ =])@playwright/mcp${VERSION}${FLAGS} (playwright-mcp|mcp-server-playwright)`,
  `@playwright/mcp${VERSION}`,
  `playwright(-core)?${VERSION} (mcp|run-mcp-server)`,
].join('|');
const LAUNCHER = new RegExp(`^(cmd( /[dqs])* /c )?${RUNNER} (${PACKAGE})( (-y|--yes))?( --)?$`, 'i');
const LONGEST_LAUNCHER = 12;
const SHELL = /^(cmd( \/[dqs])* \/c|(ba|z)?sh -l?c)$/i;
const ANY_SERVER =
  /@playwright[\\/]mcp(?![\w-])|(^|[\s\\/])(playwright-mcp|mcp-server-playwright|playwright-mcp-server)(\.\w+|@\S+)?(\s|$)|(^|[\s\\/])playwright(-core)?(@\S+|\.cmd|[\\/]cli\.js)? (mcp|run-mcp-server)(\s|$)|playwright\/mcp(:\S+)?(\s|$)/;
/** Options of older servers that acb's own refuses. */
const RETIRED = ['save-trace', 'save-video', 'output-mode'];

export function recognises(server: Server): boolean {
  return ANY_SERVER.test(server.argv.join(' '));
}

/** Claims only what will work afterwards. Any other Playwright server is left to the audit. */
export function claim({ settings }: Pick<Capability<Settings>, 'settings'>, server: Server): Claim | undefined {
  const found = directLauncher(server.argv) ?? shellLauncher(server.argv);
  if (!found) return undefined;
  const words = [...found.command, ...server.argv.slice(found.launcherWords)];
  const chosen = choicesIn(words, server.env);
  if (asksForAnother(chosen, familyOf(settings))) return undefined;
  if (settings.backend === 'remote' && chosen('config') !== undefined) return undefined;
  if (settings.login && rivalOption(chosen)) return undefined;
  const flagged = choicesIn(words, {});
  if (settings.pin === undefined && RETIRED.some((option) => flagged(option) !== undefined)) return undefined;
  return found;
}

function directLauncher(argv: readonly string[]): Claim | undefined {
  const words = bareProgram(argv);
  for (let count = Math.min(words.length, LONGEST_LAUNCHER); count > 1; count--) {
    const launcher = words.slice(0, count);
    if (launcher.some((word) => /\s/.test(word)) || !LAUNCHER.test(launcher.join(' '))) continue;
    return { launcherWords: count, command: ['playwright', 'mcp'] };
  }
  return undefined;
}

/** `sh -c "npx ... --headless"`. The whole line is the launcher, so it may hold switches but no values. */
function shellLauncher(argv: readonly string[]): Claim | undefined {
  if (!SHELL.test(bareProgram(argv).slice(0, -1).join(' '))) return undefined;
  const line = (argv.at(-1) ?? '').trim().split(/ +/);
  const inner = directLauncher(line);
  const switches = line.slice(inner?.launcherWords);
  if (!inner || !switches.every((word) => /^--[a-z-]+$/.test(word))) return undefined;
  return { launcherWords: argv.length, command: [...inner.command, ...switches] };
}
