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
import type { Library } from '../parity/library.ts';
import type { Provider } from '../parity/provider.ts';

/** The registry: a new harness, provider or secret source is one line here. */
export function builtinLibrary(): Library {
  const adapters = [claude, opencode, codex, gemini, qwen, hermes, cron];
  const providers: Provider[] = [credProvider([vaultSource, envSource, suiteSource]), e2eProvider, mcpProvider];
  return { adapters: byName(adapters), providers: byName(providers) };
}

function byName<Part extends { readonly name: string }>(parts: readonly Part[]): Map<string, Part> {
  return new Map(parts.map((part) => [part.name, part]));
}
