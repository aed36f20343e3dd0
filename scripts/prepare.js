// npm runs this before it packs, and when it installs from a git URL, which has no dist/.
import { cpSync, existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { installAndBuild } from './steps/checkout.js';
import { ROOT, readJson } from './steps/run.js';

installAndBuild();
unlinkTemporaryClone();

/**
 * In `npm install --global <git URL>`, npm 11 links its temporary clone into the global folder, unpacks the package
 * through that link and then deletes the clone: it reports success and leaves nothing. So the link becomes a folder,
 * and gets back the dependencies that npm had already put there.
 */
function unlinkTemporaryClone() {
  const { npm_config_global_prefix: prefix, npm_package_name: name, _PACOTE_NO_PREPARE_: stillLinking } = process.env;
  if (!prefix || stillLinking || !basename(ROOT).startsWith('git-clone')) return;
  const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
  if (!existsSync(installed) || realpathSync(installed) !== ROOT) return;
  unlinkSync(installed);
  mkdirSync(installed);
  for (const [path, { dev }] of Object.entries(readJson(join(ROOT, 'package-lock.json')).packages)) {
    if (path && !dev && existsSync(join(ROOT, path)))
      cpSync(join(ROOT, path), join(installed, path), { recursive: true });
  }
}
