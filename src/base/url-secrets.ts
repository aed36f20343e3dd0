// How a secret is spelled inside an address.

/** Ends the name of a field that keeps a secret as the entry spelled it, so that the entry can be given back. */
export const AS_WRITTEN = '_AS_WRITTEN';

/** Whether what stands between these two texts is the password of an address. */
export function isUrlPassword(before: string, after: string): boolean {
  return after.startsWith('@') && /:\/\/[^\s/?#@:]*:$/.test(before);
}

/** A password that an address can hold as it is may be encoded already, so it stays. */
export function urlPassword(value: string): string {
  return /[\s/?#@[\]\\]|%(?![\da-f]{2})/i.test(value) ? encodeURIComponent(value) : value;
}
