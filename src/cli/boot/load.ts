// Starts one of acb's programs. Finding and compiling some thirty files cost more than all the rest of an exec, so the
// build packs what exec needs into one, and V8's compiled form of it is kept beside it.
import { readFileSync } from 'node:fs';
import { Script } from 'node:vm';
import { cachePath, packPath } from './pack.ts';

declare const ACB_MAIN: string;

interface Module {
  exports: unknown;
}

type Factory = (module: Module, require: (id: string) => unknown, boot: Boot) => void;

const pack = compile(packPath(__dirname), readCache());
const packed: Record<string, Factory> = pack.runInThisContext();
const facts: Boot = { isPrecompiled: pack.cachedDataRejected === false, importModule: (url) => import(url) };
const modules = new Map<string, Module>();

load(ACB_MAIN);

function load(id: string): unknown {
  if (!id.startsWith('./')) return require(id);
  let module = modules.get(id);
  if (!module) {
    module = { exports: {} };
    modules.set(id, module);
    const factory: Factory = packed[id] ?? compile(`${__dirname}/${id.slice(2)}`).runInThisContext();
    factory(module, load, facts);
  }
  return module.exports;
}

function compile(filename: string, cachedData?: Buffer): Script {
  return new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
}

function readCache(): Buffer | undefined {
  try {
    return readFileSync(cachePath(__dirname));
  } catch {
    return undefined;
  }
}
