// What `loadVault` loads, as one chunk of the bundle.
export { probeSecret } from './probe.ts';
export { readSecret } from './read.ts';
export { sessionFromFile } from './session.ts';
