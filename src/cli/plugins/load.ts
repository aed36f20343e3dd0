import { pathToFileURL } from 'node:url';
import * as z from 'zod/mini';
import { AcbError, reasonOf } from '../../errors.ts';
import { statsOf } from '../../files.ts';
import type { Host } from '../../host.ts';
import { argv, flag, listOf, matching, oneOf, seconds, tableOf, text } from '../../manifest/keys.ts';
import type { BrokenPlugin } from '../../parity/library.ts';
import type { Parts } from '../builtins.ts';
import type { PluginLibrary, Register } from './api.ts';
import { checkPart } from './check-part.ts';

const PATIENCE_MS = 3_000;
const KEYS = { argv, flag, listOf, matching, oneOf, seconds, tableOf, text, optional: z.optional };

/** Adds each plugin's parts to `parts`: all of them, or for a broken plugin, none. */
export async function loadPlugins(host: Host, paths: readonly string[], parts: Parts): Promise<BrokenPlugin[]> {
  const broken: BrokenPlugin[] = [];
  for (const path of paths) {
    const next = { adapters: [...parts.adapters], providers: [...parts.providers], sources: [...parts.sources] };
    let timer: NodeJS.Timeout | undefined;
    const overdue = new Promise<never>((_, reject) => {
      timer = setTimeout(reject, PATIENCE_MS, refusal(`it did not finish loading in ${PATIENCE_MS / 1000} s`));
    });
    try {
      await Promise.race([register(host, path, next), overdue]);
      Object.assign(parts, next);
    } catch (error) {
      broken.push({ path, reason: reasonOf(error) });
    } finally {
      clearTimeout(timer);
    }
  }
  return broken;
}

async function register(host: Host, path: string, parts: Parts): Promise<void> {
  // It runs with every secret that acb fetches.
  if (host.platform !== 'win32' && (statsOf(path)?.mode ?? 0) & 0o002) throw refusal('any user can write to it');
  const module = (await boot.importModule(pathToFileURL(path).href)) as { register?: Register };
  if (typeof module.register !== 'function') throw refusal('it exports no function named register');
  const library: PluginLibrary = {
    version: 1,
    addSource: (source) => void parts.sources.push(checkPart('source', source, parts.sources)),
    addProvider: (provider) => void parts.providers.push(checkPart('provider', provider, parts.providers)),
    addAdapter: (adapter) => void parts.adapters.push(checkPart('adapter', adapter, parts.adapters)),
    keys: KEYS,
    error: (message, { hint, retryable = false } = {}) => new AcbError('EXEC_ERROR', message, { hint, retryable }),
  };
  await module.register(library);
  const faulty = parts.adapters.find((adapter) => !hasPlaces(host, adapter));
  if (faulty) throw refusal(`the adapter ${faulty.name} gives no folder, or a layout that lacks a part`);
}

/** Every verb asks every adapter for its places, so one that cannot say would stop them all. */
function hasPlaces(host: Host, adapter: Parts['adapters'][number]): boolean {
  if (typeof adapter.folder(host) !== 'string') return false;
  const layout = adapter.layout?.(host);
  if (!layout) return true;
  const { skills, rivalSkills, ignoredSkills, target, layers, ignoredLayers, dialect } = layout;
  const lists = [rivalSkills, layers, ignoredLayers, target?.key];
  return lists.every(Array.isArray) && [skills, ignoredSkills, target.file?.path, dialect?.argv].every(Boolean);
}

function refusal(reason: string): AcbError {
  return new AcbError('PLUGIN_ERROR', reason);
}
