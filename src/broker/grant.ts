import type { Caller, Context, Field, Secret, Store, StoredLogin } from '../api/index.ts';
import { AcbError } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import { settleAll } from '../base/scope.ts';
import type { StartedAct } from '../provenance/record.ts';
import type { Part } from './credentials.ts';

export interface Value {
  readonly capability: string;
  readonly field: Field;
  readonly text: string;
}

/** What one capability lends. */
export interface Loan {
  readonly capability: string;
  readonly values: readonly Value[];
  /** Variables that the provider names itself. */
  readonly env: Readonly<Record<string, string>>;
  /** All that must not be shown: the values that are not public, and the provider's own secrets. */
  readonly secrets: readonly Secret[];
}

/** What `authorize` has allowed. Nothing else in acb asks a provider for a value. */
export class Grant {
  constructor(
    private readonly use: string,
    /** The capabilities named, and the credentials that they require. */
    readonly parts: readonly Part[],
    /** The command as the caller gave it. */
    readonly given: readonly string[],
    /** The command that may have the values, if there is one. */
    readonly argv: readonly string[] | undefined,
  ) {}

  /**
   * All or nothing. `record` shows that the use is in the log. A sink has none: that record would have to be forwarded
   * in turn, without end. Closing `context.scope` releases what was fetched, and is due also when this throws.
   */
  async fetch(context: Context, record: StartedAct | undefined): Promise<Loan[]> {
    if (this.use === 'check' || this.use === 'set' || (!record && this.use !== 'sink')) {
      throw new AcbError('INTERNAL_ERROR', 'a value was asked for with no record of its use');
    }
    return settleAll(this.parts.map((part) => checkOut(part, context, this.given)));
  }

  /** Throws why the credential's store would take no value now. It reads none, and writes nothing. */
  async checkStore(context: Context): Promise<void> {
    await this.#store(context.host).check(context);
  }

  /** Stores one field of the credential. Undefined deletes it. */
  async write(field: string, value: string | undefined, context: Context, record: StartedAct): Promise<void> {
    if (!record || (this.use !== 'set' && this.use !== 'adopt')) {
      throw new AcbError('INTERNAL_ERROR', 'a value was to be stored with no grant or record for that');
    }
    await this.#store(context.host).write(field, value, context);
  }

  /** What the store holds for one field, if anything. */
  async held(field: string, context: Context, record: StartedAct): Promise<string | undefined> {
    if (!record || this.use !== 'adopt')
      throw new AcbError('INTERNAL_ERROR', 'a value was asked for with no grant for that');
    return this.#store(context.host).held(field, context);
  }

  #store(host: Host): Store {
    const { capability, provider } = this.parts[0] as Part;
    const store = provider.secrets?.store?.(capability, host);
    if (store) return store;
    throw new AcbError('SET_REFUSED', `acb cannot store a value for ${capability.id}`, {
      hint: 'It writes to the sources keyring, file and vault. Change any other with its own tool.',
    });
  }

  /** The secrets with which these callers would log in to fetch it. */
  async logins(host: Host, callers: readonly Caller[]): Promise<StoredLogin[]> {
    const lists = this.parts.map(
      ({ capability, provider }) => provider.secrets?.logins?.(capability, host, callers) ?? [],
    );
    return (await Promise.all(lists)).flat();
  }
}

async function checkOut(part: Part, context: Context, command: readonly string[]): Promise<Loan> {
  const { capability, provider, spec } = part;
  const checkout = await provider.checkout(capability, context, command);
  const values = (spec.fields ?? []).map((field) => {
    const text = checkout.values?.[field.name];
    if (typeof text === 'string') return { capability: capability.id, field, text };
    throw new AcbError('EXEC_ERROR', `${capability.id} has no value for its field ${field.name}`, {
      hint: 'Run acb doctor to check its source.',
    });
  });
  const hidden = values.filter(({ field }) => !field.isPublic);
  return {
    capability: capability.id,
    values,
    env: checkout.env ?? {},
    secrets: [
      ...hidden.map(({ field, text }) => ({ variable: field.variable, value: text })),
      ...(checkout.secrets ?? []),
    ],
  };
}
