// Which agents answer. No credential is fetched, and no program that a manifest names is started.

import { reasonOf } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import { findProgram } from '../base/programs.ts';
import { runHelper } from '../process/helper.ts';
import type { Agent, Endpoint, Program, Supports } from './catalogue.ts';
import { ModelServer } from './models/server.ts';

const VERSION_SECONDS = 20;

export interface Status {
  readonly name: string;
  readonly kind: Agent['kind'];
  readonly available: boolean;
  readonly version: string | null;
  readonly models: readonly string[] | null;
  readonly supports: Supports;
  readonly detail: string;
}

type Findings = Pick<Status, 'available' | 'detail'> & Partial<Pick<Status, 'version' | 'models'>>;

export async function statusOf(host: Host, agent: Agent, stop: AbortSignal): Promise<Status> {
  const { name, kind, supports } = agent;
  const found = await (agent.kind === 'endpoint' ? ofEndpoint(host, agent, stop) : ofProgram(host, agent, stop));
  return { name, kind, version: null, models: null, supports, ...found };
}

async function ofProgram(host: Host, { kind, program }: Program, stop: AbortSignal): Promise<Findings> {
  const path = findProgram(host, program);
  if (!path) return { available: false, detail: `${program} was not found` };
  if (kind === 'command') return { available: true, detail: `${path}; not started` };
  const { outcome, stdout } = await runHelper({
    argv: [path, '--version'],
    env: host.env,
    seconds: VERSION_SECONDS,
    stop,
  });
  if (outcome !== 'ok')
    return { available: false, detail: `${path} --version ${outcome === 'late' ? 'gave no answer' : 'failed'}` };
  return {
    available: true,
    version: /\d+\.\d+[\w.+-]*/.exec(stdout.toString())?.[0] ?? null,
    detail: `${path}; login not checked`,
  };
}

async function ofEndpoint(host: Host, agent: Endpoint, stop: AbortSignal): Promise<Findings> {
  let server: ModelServer | undefined;
  try {
    server = new ModelServer(host, agent);
    const { status, models } = await server.list(stop);
    if (models) return { available: true, models, detail: agent.url };
    const wantsKey = status === 401 || status === 403;
    if (wantsKey && agent.cred)
      return { available: true, detail: `${agent.url}; its key, ${agent.cred}, was not tried` };
    return {
      available: false,
      detail: `${agent.url} ${wantsKey ? 'wants a key' : 'lists no models'} (HTTP ${status})`,
    };
  } catch (error) {
    return { available: false, detail: reasonOf(error) };
  } finally {
    await server?.close();
  }
}
