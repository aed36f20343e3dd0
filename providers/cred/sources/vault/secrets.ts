// The part that speaks to Vault, which a run that needs no Vault does not load.
export { probeSecret } from './probe.ts';
export { readSecret } from './read.ts';
export { sessionFromFile } from './session.ts';
export { writeField, writingSession } from './write.ts';
