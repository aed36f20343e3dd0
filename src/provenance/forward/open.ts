import { AcbError } from '../../errors.ts';
import { checkOut } from '../../exec/checkout.ts';
import { credentialsIn } from '../../exec/credentials.ts';
import type { Sink } from '../../manifest/sinks.ts';
import type { Library } from '../../parity/library.ts';
import type { Context } from '../../parity/provider.ts';
import { sourceVariables } from './environment.ts';
import { otlpSender } from './otlp.ts';
import { registaSender } from './regista.ts';
import type { Sender } from './sink.ts';

/** Closing `context.scope` closes the sender. */
export async function openSender(sink: Sink, library: Library, context: Context): Promise<Sender> {
  if (sink.name === 'cairn') {
    const { cairnSender } = await import('./cairn.ts');
    return cairnSender(sink.argv, sourceVariables(context.host, library, context.manifest), context);
  }
  const token = sink.cred === undefined ? undefined : await tokenIn(sink.cred, library, context);
  if (sink.name === 'otlp') return otlpSender(sink.url, token, context);
  return registaSender(sink.url, sink.work_item_id, token, context);
}

/** This use is not recorded: its record would have to be forwarded in turn, without end. */
async function tokenIn(id: string, library: Library, context: Context): Promise<string> {
  const part = credentialsIn(context.host, library, context.manifest).find(({ capability }) => capability.id === id);
  const secret = part?.terms.fields?.filter(({ isPublic }) => !isPublic) ?? [];
  const field = secret.length === 1 ? secret[0] : secret.find(({ name }) => name === 'token');
  if (!part || !field) {
    throw new AcbError('SINK_ERROR', `cannot tell which field of ${id} is the sink's token`, {
      hint: 'Name a credential that has one secret field, or a field called token.',
    });
  }
  const { values } = await checkOut(part, context);
  const token = values.find((value) => value.field === field)?.text.trim() ?? '';
  if (/^[!-~]+$/.test(token)) return token;
  throw new AcbError('SINK_ERROR', `field ${field.name} of ${id} is no bearer token`, {
    hint: 'It must be one word of ASCII, without "Bearer".',
  });
}
