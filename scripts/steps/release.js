import { chmodSync, existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { announce, must, npm, PARTS, run } from './run.js';

const COMMIT = '5509d3adaa9841c9b894e0a3340272ac5db95ac0';
const SHORT = COMMIT.slice(0, 7);
const FOLDER = join(PARTS, `release-${SHORT}`);
const ENTRY = join(FOLDER, 'dist/acb.cjs');

/** Gives the path of the released `acb.cjs`, in a checkout of its own. The first call builds it from git history. */
export function getRelease() {
  if (existsSync(ENTRY)) return ENTRY;
  if (run(['git', 'cat-file', '-e', `${COMMIT}^{commit}`], { stdio: 'ignore' }) !== 0) {
    throw new Error(
      `The released build is made from commit ${SHORT}, which this checkout lacks. ` +
        'In a shallow clone, run git fetch --unshallow. Otherwise clone the repository with its history.',
    );
  }
  announce(`Building the release, ${SHORT}`);
  mkdirSync(PARTS, { recursive: true });
  // Checkouts may share the parts, so the build appears whole or not at all.
  const staged = mkdtempSync(`${FOLDER}-`);
  try {
    // npm ci rejects its lockfile when the prefix passes through a link.
    buildIn(realpathSync(staged));
    chmodSync(staged, 0o755);
    renameSync(staged, FOLDER);
  } catch (error) {
    // Another run may have finished first.
    if (!existsSync(ENTRY)) throw error;
  } finally {
    rmSync(staged, { recursive: true, force: true });
  }
  return ENTRY;
}

function buildIn(folder) {
  const archive = join(folder, 'source.tar');
  must(['git', 'archive', '--output', archive, COMMIT]);
  must(['tar', '-xf', archive, '-C', folder]);
  rmSync(archive);
  must(npm('ci', '--include=dev', '--ignore-scripts', '--prefix', folder), { cwd: folder });
  must([process.execPath, 'scripts/build.js'], { cwd: folder });
}
