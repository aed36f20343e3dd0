import type { AcbError } from '../base/errors.ts';
import type { Provider } from './provider.ts';

/** Stands in for whatever a broken plugin would have added. Each use of it fails, with the reason. */
export function unusableProvider(error: AcbError): Provider {
  const refuse = () => {
    throw error;
  };
  const usage = { summary: 'Not usable now; `acb doctor` says why.', examples: [], variables: [], notes: [] };
  const wiring = () => ({ usage, server: false });
  return { name: '', description: '', keys: {}, wiring, probe: refuse, execSpec: refuse, checkout: refuse };
}
