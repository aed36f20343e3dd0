import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, readJson } from './run.js';

/** The licence of every package that has code in a bundle, from esbuild's own account of what went in. */
export function thirdPartyNotices(metafiles) {
  const folders = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .flatMap(([path]) => /[^:]*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const notices = new Set([...new Set(folders)].map((folder) => noticeFor(join(ROOT, folder))).sort());
  return ['acb bundles the packages below, each under its own licence.\n', ...notices].join(`\n${'-'.repeat(80)}\n`);
}

function noticeFor(folder) {
  const { name, version, license } = readJson(join(folder, 'package.json'));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  if (texts.length === 0) throw new Error(`${name} is bundled but ships no licence text`);
  return `${name} ${version} (${license})\n\n${texts.join('\n\n')}\n`;
}
