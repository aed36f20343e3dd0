import { MANIFEST } from '../support/home.js';
import { browserHome, table } from './support.js';

export const PASSWORD = 'made-up-password';

/** A home whose browser logs in with `script`, which lies beside the manifest. */
export function loginHome(script, { keys = '', credential = '' } = {}) {
  const home = browserHome('', {
    [MANIFEST]:
      table(`login = { command = ["sh", "login.sh"], creds = ["cred:app"] }\n${keys}`) +
      table(`source = "env"\nfrom_env = "SOURCE"\ninject = { password = "PASSWORD" }\n${credential}`, 'cred:app'),
    [MANIFEST.replace(/[^/]+$/, 'login.sh')]: `set -e\n${script}\n`,
  });
  home.env = { ...home.env, SOURCE: PASSWORD };
  return home;
}
