import { join } from 'node:path';
import { claude } from '../../adapters/claude/index.ts';
import { codex } from '../../adapters/codex/index.ts';
import { cron } from '../../adapters/cron/index.ts';
import { gemini } from '../../adapters/gemini/index.ts';
import { hermes } from '../../adapters/hermes/index.ts';
import { opencode } from '../../adapters/opencode/index.ts';
import { qwen } from '../../adapters/qwen/index.ts';
import { credProvider } from '../../providers/cred/index.ts';
import { envSource } from '../../providers/cred/sources/env/index.ts';
import { suiteSource } from '../../providers/cred/sources/suite/index.ts';
import { vaultSource } from '../../providers/cred/sources/vault/index.ts';
import { e2eProvider } from '../../providers/e2e/index.ts';
import { mcpProvider } from '../../providers/mcp/index.ts';
import type { Library, Parts } from '../api/registry.ts';
import { exists, listFolder } from '../base/files.ts';
import type { Host } from '../base/host.ts';
import { acbConfigFolder } from '../base/places.ts';

/** The registry: a new harness, provider or secret source is one line here, or comes from a plugin. */
export async function openLibrary(host: Host, note: (line: string) => void): Promise<Library> {
  const sources = [vaultSource, envSource, suiteSource];
  const cred = credProvider(sources);
  const parts: Parts = {
    adapters: [claude, opencode, codex, gemini, qwen, hermes, cron],
    providers: [cred, e2eProvider, mcpProvider],
    sources,
  };
  const folder = join(acbConfigFolder(host), 'plugins');
  const plugins = (exists(folder) ? listFolder(folder) : [])
    .filter((name) => /^[^.].*\.mjs$/.test(name))
    .map((name) => join(folder, name));
  const broken =
    plugins.length > 0 ? await (await import('../plugins/load.ts')).loadPlugins(host, plugins, parts, note) : [];
  const providers = byName(parts.providers);
  if (parts.sources.length > sources.length) providers.set(cred.name, credProvider(parts.sources));
  return { adapters: byName(parts.adapters), providers, broken };
}

function byName<Part extends { readonly name: string }>(parts: readonly Part[]): Map<string, Part> {
  return new Map(parts.map((part) => [part.name, part]));
}
