import { join } from 'node:path';
import { claude } from '../../adapters/claude.ts';
import { codex } from '../../adapters/codex.ts';
import { cron } from '../../adapters/cron.ts';
import { gemini } from '../../adapters/gemini.ts';
import { hermes } from '../../adapters/hermes.ts';
import { opencode } from '../../adapters/opencode.ts';
import { qwen } from '../../adapters/qwen.ts';
import { envSource } from '../../providers/cred/env.ts';
import { credProvider } from '../../providers/cred/index.ts';
import { suiteSource } from '../../providers/cred/suite/index.ts';
import { vaultSource } from '../../providers/cred/vault/index.ts';
import { e2eProvider } from '../../providers/e2e/index.ts';
import { mcpProvider } from '../../providers/mcp/index.ts';
import { exists, listFolder } from '../files.ts';
import type { Host } from '../host.ts';
import type { Adapter } from '../parity/adapter.ts';
import type { Library } from '../parity/library.ts';
import type { Provider } from '../parity/provider.ts';
import type { SecretSource } from '../parity/source.ts';
import { acbConfigFolder } from '../places.ts';

export interface Parts {
  readonly adapters: Adapter[];
  readonly providers: Provider[];
  readonly sources: SecretSource[];
}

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
    plugins.length > 0 ? await (await import('./plugins/load.ts')).loadPlugins(host, plugins, parts, note) : [];
  const providers = byName(parts.providers);
  if (parts.sources.length > sources.length) providers.set(cred.name, credProvider(parts.sources));
  return { adapters: byName(parts.adapters), providers, broken };
}

function byName<Part extends { readonly name: string }>(parts: readonly Part[]): Map<string, Part> {
  return new Map(parts.map((part) => [part.name, part]));
}
