declare module 'cross-spawn/lib/util/escape.js' {
  export function batchCommand(path: string): string;
  export function batchArgument(text: string): string;
}
