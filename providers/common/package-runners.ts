// Programs that fetch a package and run it, at every launch.

/** Only flags that hold no secret: a repaired server's launcher is kept, to be given back. */
export const FLAGS = '( (-y|--yes|-q|--quiet|-s|--silent|--bun|--prefer-offline|--prefer-online|--))*';
/** The runners of npm packages. */
export const RUNNER = `(npx|bunx|pnpx|(pnpm|yarn)${FLAGS} dlx|bun x|npm${FLAGS} (exec|x))${FLAGS}`;

const INSTALLERS = [
  [RUNNER, 'npm install -g'],
  ['uvx|uv tool run', 'uv tool install'],
  ['pipx run', 'pipx install'],
  [String.raw`go run(?= \S+@)`, 'go install'],
  [String.raw`deno run(?=( -\S+)* (npm|jsr|https):)`, 'deno install -g'],
] as const;
const WRAPPERS = String.raw`(cmd( /[dqs])* /c |(ba|z|da)?sh -l?c (.*(&&|;) )?|exec |env |\w+=\S* )*`;
const STAYS_OFFLINE = /^( -\S+)* --(offline|no-install|no|cached-only)( |$)/;

/** For a command that fetches at launch, the command that installs its package once. */
export function installerFor(argv: readonly string[]): string | undefined {
  const line = bareProgram(argv).join(' ');
  return INSTALLERS.find(([runner]) => {
    const [start] = new RegExp(String.raw`^${WRAPPERS}(\S*/)?(${runner})(?= )`, 'i').exec(line) ?? [];
    return start !== undefined && !STAYS_OFFLINE.test(line.slice(start.length));
  })?.[1];
}

/** The argv with its program, and the one after `/c`, reduced to a name: `C:\nodejs\npx.cmd` is `npx`. */
export function bareProgram(argv: readonly string[]): string[] {
  return argv.map((word, index) =>
    index === 0 || (argv[index - 1]?.toLowerCase() === '/c' && index < argv.length - 1)
      ? word.replace(/^.*[\\/]/, '').replace(/\.(cmd|exe)$/i, '')
      : word,
  );
}
