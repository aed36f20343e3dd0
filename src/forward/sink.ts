import type { Manifest, Sink } from '../api/manifest.ts';
import { AcbError } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import { approvalFault } from '../policy/approval/require.ts';
import type { StoredEvent } from '../provenance/read.ts';

/** An open way to one sink. */
export interface Sender {
  readonly batchSize: number;
  /**
   * Resolves once the sink has taken the events, with the number that it says it dropped. It throws `SINK_REFUSED`
   * when the fault may lie in an event, `SINK_DOWN` when a later try may work, and else `SINK_ERROR`.
   */
  send(batch: readonly StoredEvent[]): Promise<number>;
}

/** Why the manifest's sink may not be used, if it may not. */
export function barOf(host: Host, manifest: Manifest, sink: Sink): AcbError | undefined {
  if (!manifest.trusted) {
    return new AcbError(
      'MANIFEST_ERROR',
      `${manifest.path} is only in the working directory, so its sinks are not used`,
      {
        hint: 'If you trust it, name it with -m or $ACB_MANIFEST.',
      },
    );
  }
  const creds = sink.cred ? [sink.cred] : [];
  return approvalFault(host, manifest, 'sink', [sink.name]) ?? approvalFault(host, manifest, 'capability', creds);
}

/** For messages. An address's path and query, like a command's arguments, may hold a token. */
export function placeOf(sink: Sink): string {
  return sink.name === 'cairn' ? (sink.argv[0] ?? '') : new URL(sink.url).origin;
}

/** The sink was reached, let acb in, and failed on what it was sent. Only then can passing over an event help. */
export class Rejection extends AcbError {}

export function sinkDown(message: string, Kind = AcbError): AcbError {
  const hint = 'Nothing is lost: the events are sent when it is back.';
  return new Kind('SINK_DOWN', message, { hint, retryable: true });
}
