import { isUtf8 } from 'node:buffer';
import type { Capability, Context, Health } from '../../../../src/api/index.ts';
import { AcbError } from '../../../../src/base/errors.ts';
import { shellLine } from '../../../../src/base/shell.ts';
import type { Settings } from './index.ts';
import { type Item, type Keyring, nameOf } from './keyring.ts';

type Cred = Capability<Settings>;

export async function probeItems(cred: Cred, fields: readonly string[], context: Context): Promise<Health> {
  const keyring = await keyringOf(context);
  for (const field of fields) if (!(await keyring.has(itemOf(cred, field)))) throw lacking(cred, field, 'no item');
  return { state: 'ok', detail: `the keyring holds ${fields.join(', ')}; no value was read` };
}

export async function readItems(cred: Cred, fields: readonly string[], context: Context) {
  const keyring = await keyringOf(context);
  const values = new Map<string, string>();
  for (const field of fields) {
    const bytes = await keyring.read(itemOf(cred, field));
    if (!bytes?.length) throw lacking(cred, field, bytes ? 'an empty item' : 'no item');
    if (!isUtf8(bytes)) throw lacking(cred, field, 'no UTF-8 text in the item');
    values.set(field, bytes.toString());
  }
  return Object.fromEntries(values);
}

export async function checkKeyring(context: Context): Promise<void> {
  await (await keyringOf(context)).check();
}

export async function writeItem(cred: Cred, field: string, value: string | undefined, context: Context) {
  await (await keyringOf(context)).write(itemOf(cred, field), value);
}

function keyringOf({ host, scope }: Context): Promise<Keyring> {
  return scope.once('keyring', async () => {
    if (host.platform === 'win32') return (await import('./windows.ts')).credentialManager(host, scope.signal);
    if (host.platform === 'darwin') return (await import('./keychain.ts')).keychain(host, scope.signal);
    return (await import('./secret-service.ts')).secretService(host, scope);
  });
}

function itemOf({ id, settings }: Cred, field: string): Item {
  return { service: settings.service ?? 'acb', account: settings.account ?? `${id}/${field}` };
}

function lacking(cred: Cred, field: string, what: string): AcbError {
  return new AcbError('SECRET_MISSING', `the keyring has ${what} for ${nameOf(itemOf(cred, field))}`, {
    hint: `Store the value with \`${shellLine(['acb', 'set', cred.id, field])}\`.`,
  });
}
