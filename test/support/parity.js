import { MANIFEST, makeHome } from './home.js';

export const SECRET = 'made-up-Secret-8f31c2';
export const THREE = ['claude', 'opencode', 'codex'];
export const CONFIGS = {
  claude: '.claude.json',
  opencode: '.config/opencode/opencode.json',
  codex: '.codex/config.toml',
};
const FOLDERS = { claude: '.claude', opencode: '.config/opencode', codex: '.codex' };

export const skillFile = (harness, name = 'cred-demo') => `${FOLDERS[harness]}/skills/${name}/SKILL.md`;

export const credTable = (harnesses = THREE, name = 'demo', more = '') =>
  `[capability."cred:${name}"]\nharnesses = ${JSON.stringify(harnesses)}\nsource = "env"\nfrom_env = "DEMO_SOURCE"\n${more}\n`;

export const browserTable = (harnesses = THREE, name = 'web', more = '') =>
  `[capability."e2e:${name}"]\nharnesses = ${JSON.stringify(harnesses)}\n${more}\n`;

/** A home with that manifest, in which the three harnesses count as installed. */
export function parityHome(manifest, files = {}, options = {}) {
  const folders = Object.fromEntries(Object.values(FOLDERS).map((folder) => [`${folder}/.keep`, '']));
  const env = { DEMO_SOURCE: SECRET, ...options.env };
  const home = makeHome({ [MANIFEST]: manifest, ...folders, ...files }, { ...options, env });
  return Object.assign(home, {
    apply: (...flags) => home.json(['reconcile', '--apply', ...flags]),
    /** doctor's checks by name. */
    async checks(flags = [], runOptions = {}) {
      const { json } = await home.json(['doctor', ...flags], runOptions);
      return Object.fromEntries(json.checks.map((check) => [check.name, check]));
    },
    readJson: (file) => JSON.parse(home.read(file)),
    editJson(file, change) {
      const document = home.readJson(file);
      change(document);
      home.write(file, JSON.stringify(document, null, 2));
    },
    /** The snapshot, less acb's own state and backups. */
    userFiles: () =>
      Object.fromEntries(Object.entries(home.snapshot()).filter(([path]) => !/\/\.local($|\/)|\.bak-/.test(path))),
  });
}

export const outcomes = ({ json }) => json.actions.map(({ harness, kind, status }) => `${harness} ${kind} ${status}`);
