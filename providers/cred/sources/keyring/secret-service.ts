// The Secret Service's own calls. libsecret and the keyring packages prompt when it is locked, and must read a value
// to see that it exists.
import type { Host } from '../../../../src/api/index.ts';
import { AcbError } from '../../../../src/base/errors.ts';
import type { Scope } from '../../../../src/base/scope.ts';
import { connectBus } from './bus.ts';
import { type Item, type Keyring, locked, nameOf, refused, unavailable } from './keyring.ts';

const ROOT = '/org/freedesktop/secrets';
const API = 'org.freedesktop.Secret';
/** The path that stands for no object. */
const NONE = '/';

export async function secretService(host: Host, scope: Scope): Promise<Keyring> {
  const call = await connectBus(host, scope);
  const session = () =>
    scope.once('keyring session', async () => {
      return (await call<[unknown, string]>(ROOT, `${API}.Service.OpenSession`, 'sv', 'plain', ['s', '']))[1];
    });

  /** The default collection, which must be unlocked; undefined when there is none. */
  async function usualCollection(): Promise<string | undefined> {
    const [path] = await call<[string]>(ROOT, `${API}.Service.ReadAlias`, 's', 'default');
    if (path === NONE) return undefined;
    const get = 'org.freedesktop.DBus.Properties.Get';
    const [[, [isLocked]]] = await call<[[unknown, [boolean]]]>(path, get, 'ss', `${API}.Collection`, 'Locked');
    if (isLocked) throw locked();
    return path;
  }

  async function writableCollection(): Promise<string> {
    const path = await usualCollection();
    if (!path) throw unavailable('the Secret Service has no default keyring');
    return path;
  }

  async function find(item: Item): Promise<string | undefined> {
    // Most tools call the account `username`; those built on keytar, `account`.
    for (const key of ['username', 'account']) {
      const search = `${API}.Service.SearchItems`;
      const [open, shut] = await call<[string[], string[]]>(ROOT, search, 'a{ss}', attributesOf(item, key));
      if (open.length > 1) {
        throw new AcbError('KEYRING_ERROR', `the keyring has ${open.length} items for ${nameOf(item)}`, {
          hint: "Delete all but one in your desktop's password app.",
        });
      }
      if (open[0]) return open[0];
      if (shut[0]) throw locked();
    }
    // Some services list nothing while they are locked.
    await usualCollection();
    return undefined;
  }

  return {
    check: async () => void (await writableCollection()),
    has: async (item) => (await find(item)) !== undefined,
    async read(item) {
      const path = await find(item);
      if (!path) return undefined;
      return (await call<[[string, Buffer, Buffer]]>(path, `${API}.Item.GetSecret`, 'o', await session()))[0][2];
    },
    async write(item, value) {
      const path = await find(item);
      if (value === undefined) {
        if (path) requireDone((await call<[string]>(path, `${API}.Item.Delete`, ''))[0]);
        return;
      }
      const secret = [await session(), Buffer.alloc(0), Buffer.from(value), 'text/plain'];
      if (path) return void (await call(path, `${API}.Item.SetSecret`, '(oayays)', secret));
      const properties = [
        [`${API}.Item.Label`, ['s', `${item.service}: ${item.account}`]],
        [`${API}.Item.Attributes`, ['a{ss}', attributesOf(item, 'username')]],
      ];
      const [folder, create] = [await writableCollection(), `${API}.Collection.CreateItem`];
      requireDone((await call<[string, string]>(folder, create, 'a{sv}(oayays)b', properties, secret, true))[1]);
    },
  };
}

function attributesOf({ service, account }: Item, accountKey: string) {
  return Object.entries({ service, [accountKey]: account });
}

function requireDone(prompt: string): void {
  if (prompt !== NONE) throw refused('it wants to ask you first, and acb opens no prompt');
}
