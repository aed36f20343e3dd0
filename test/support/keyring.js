import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { requireRealTier } from './tier.js';

const SERVICE = ['--dest=org.freedesktop.secrets', '/org/freedesktop/secrets'];
const LOGIN = '/org/freedesktop/secrets/collection/login';

/**
 * A real gnome-keyring on a session bus of its own, unlocked, until the test ends. The home's commands get its address.
 * Its files lie beside the home. The bus starts no service by itself, so nothing can prompt.
 */
export async function startKeyring(home) {
  requireRealTier('a keyring');
  const folder = join(home.base, 'keyring');
  mkdirSync(folder, { mode: 0o700 });
  const config = join(folder, 'bus.conf');
  const policy = '<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>';
  const listen = `<type>session</type><listen>unix:path=${folder}/bus</listen>`;
  writeFileSync(config, `<busconfig>${listen}${policy}</policy></busconfig>`);
  const daemon = 'printf made-up | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null';
  const session = execa('dbus-run-session', [`--config-file=${config}`, 'sh', '-c', `${daemon} & echo $!; wait`], {
    env: { PATH: home.env.PATH, HOME: folder, XDG_RUNTIME_DIR: folder },
    extendEnv: false,
    reject: false,
    detached: true,
    stdin: 'ignore',
  });
  const stop = async () => {
    if (session.exitCode === null && session.signalCode === null) process.kill(-session.pid, 'SIGKILL');
    await session;
  };
  onTestFinished(stop);
  const pid = Number(String(await once(session.stdout, 'data')));
  home.env.DBUS_SESSION_BUS_ADDRESS = `unix:path=${folder}/bus`;
  const ask = (method, ...args) =>
    home.run('dbus-send', ['--print-reply', ...SERVICE, `org.freedesktop.Secret.Service.${method}`, ...args]);
  await expect
    .poll(async () => (await ask('ReadAlias', 'string:default')).stdout, { timeout: 20_000 })
    .toContain(LOGIN);
  const named = (account, service) => ['service', service, 'username', account];
  return {
    /** Holds the bus's socket, as $XDG_RUNTIME_DIR does. */
    folder,
    pid,
    stop,
    lock: () => ask('Lock', `array:objpath:${LOGIN}`),
    /** By libsecret's own tool. Undefined when there is no such item. */
    async get(account, service = 'acb') {
      const { exitCode, stdout } = await home.run('secret-tool', ['lookup', ...named(account, service)]);
      return exitCode === 0 ? stdout : undefined;
    },
    put: (account, input, service = 'acb') =>
      home.run('secret-tool', ['store', '--label=test', ...named(account, service)], { input, reject: true }),
  };
}
