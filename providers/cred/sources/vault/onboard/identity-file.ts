import { rmdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Host, Undo } from '../../../../../src/api/index.ts';
import { AcbError } from '../../../../../src/base/errors.ts';
import { exists } from '../../../../../src/base/files.ts';
import { shellWord } from '../../../../../src/base/shell.ts';
import { updateFile } from '../../../../../src/edit/update-file.ts';
import type { Admin } from './admin.ts';

// How to reach Vault. The administrator's login and client certificate are never passed on.
const PATHS = ['VAULT_CACERT', 'VAULT_CAPATH'];
const SETTINGS = [
  'VAULT_NAMESPACE',
  'VAULT_APPROLE_MOUNT_POINT',
  'VAULT_CACERT_BYTES',
  'VAULT_TLS_SERVER_NAME',
  'VAULT_SKIP_VERIFY',
  'VAULT_PROXY_ADDR',
  'VAULT_HTTP_PROXY',
  'VAULT_CLIENT_TIMEOUT',
  'VAULT_DISABLE_REDIRECTS',
];

export function identityText({ session, variables }: Admin, roleId: string, secretId: string): string {
  const pairs = [
    ['VAULT_ADDR', session.client.address],
    ...PATHS.map((name) => [name, variables.path(name)]),
    ...SETTINGS.map((name) => [name, variables.get(name)]),
    ['VAULT_ROLE_ID', roleId],
    ['VAULT_SECRET_ID', secretId],
  ];
  return pairs.map(([name, value]) => (value ? `${name}=${shellWord(value)}\n` : '')).join('');
}

/** Makes a file where there is none, so there is nothing to back up. */
export async function createFile(host: Host, path: string, text: string, undos: Undo[]): Promise<void> {
  const folders: string[] = [];
  for (let folder = dirname(path); !exists(folder) && !folders.includes(folder); folder = dirname(folder))
    folders.push(folder);
  const swap = (from: string | undefined, to: string | undefined) => {
    const transform = (held: string | undefined) => {
      if (held === from || held === to) return to;
      throw new AcbError('FILE_ERROR', `another program wrote ${path} meanwhile, and it is left as it is`);
    };
    return updateFile(path, transform, { backup: false, now: host.now(), mode: 0o600 });
  };
  await swap(undefined, text);
  undos.push(async () => {
    await swap(text, undefined);
    try {
      // A harness whose folder exists counts as installed.
      for (const folder of folders) rmdirSync(folder);
    } catch {
      // Something else lives there now.
    }
    return 'the file was removed';
  });
}
