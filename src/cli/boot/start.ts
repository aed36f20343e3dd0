import type { Script } from 'node:vm';
import { compile, PACKS } from './pack.ts';

interface Module {
  exports: unknown;
}

type Factory = (module: Module, require: (id: string) => unknown, boot: Boot) => void;

/** Runs a chunk, loading the others as it asks for them. */
export function start(main: string, compilePack: (pack: string) => Script): void {
  const factories: Record<string, Factory> = {};
  const modules = new Map<string, Module>();
  const facts = { isPrecompiled: true, importModule: (url: string) => import(url) };

  function load(id: string): unknown {
    if (!id.startsWith('./')) return require(id);
    let module = modules.get(id);
    if (!module) {
      module = { exports: {} };
      modules.set(id, module);
      (factories[id] ?? findFactory(id))(module, load, facts);
    }
    return module.exports;
  }

  function findFactory(id: string): Factory {
    const pack = Object.keys(PACKS).find((name) => PACKS[name]?.includes(id));
    if (!pack) return compile(id.slice(2)).runInThisContext();
    const script = compilePack(pack);
    if (script.cachedDataRejected !== false) facts.isPrecompiled = false;
    return Object.assign(factories, script.runInThisContext())[id];
  }

  load(main);
}
