// What `loadVault` loads.
export { probeSecret } from './probe.ts';
export { readSecret } from './read.ts';
export { sessionFromFile } from './session.ts';
