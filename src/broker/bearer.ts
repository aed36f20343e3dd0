import type { Context, Secret } from '../api/provider.ts';
import type { Library } from '../api/registry.ts';
import { AcbError } from '../base/errors.ts';
import { credentialsIn } from './credentials.ts';
import { checkOut } from './grant.ts';

/** Fetches the token that acb itself sends to a service: the credential's one secret field, else its field `token`. */
export async function bearerIn(id: string, library: Library, context: Context, errorCode: string): Promise<Secret> {
  const unusable = context.manifest.capabilities.get(id)?.unusable;
  if (unusable) throw unusable;
  const part = credentialsIn(context.host, library, context.manifest).find(({ capability }) => capability.id === id);
  const secret = part?.terms.fields?.filter(({ isPublic }) => !isPublic) ?? [];
  const field = secret.length === 1 ? secret[0] : secret.find(({ name }) => name === 'token');
  if (!part || !field) {
    throw new AcbError(errorCode, `cannot tell which field of ${id} is the token`, {
      hint: 'Name a credential that has one secret field, or a field called token.',
    });
  }
  const { values } = await checkOut(part, context);
  const token = values.find((value) => value.field === field)?.text.trim() ?? '';
  if (/^[!-~]+$/.test(token)) return { variable: field.variable, value: token };
  throw new AcbError(errorCode, `field ${field.name} of ${id} is no bearer token`, {
    hint: 'It must be one word of ASCII, without "Bearer".',
  });
}
