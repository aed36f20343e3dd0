#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { CACHE, compile, run } from './code-cache.ts';

run(compile(readCache()));

function readCache(): Buffer | undefined {
  try {
    return readFileSync(CACHE);
  } catch {
    return undefined;
  }
}
