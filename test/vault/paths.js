export const WORDS = ['a', 'ab', 'a+b'];
const deeper = (paths) => paths.flatMap((path) => WORDS.map((word) => `${path}/${word}`));
export const PATHS = [deeper(['kv']), deeper(deeper(['kv'])), deeper(deeper(deeper(['kv']))), 'kv/a/', 'kv/ab/'].flat();
