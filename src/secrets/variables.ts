// Variables that bear on secrets, whatever the manifest declares.

export const RECEIPT_VARIABLE = 'ACB_CHECKOUT_RECEIPT';

/** What acb itself logs in with. A child that had these could fetch more than it was lent. */
export const LOGIN_VARIABLES = [
  'VAULT_TOKEN',
  'VAULT_ROLE_ID',
  'VAULT_ROLE_ID_FILE',
  'VAULT_SECRET_ID',
  'VAULT_SECRET_ID_FILE',
  'AZURE_CLIENT_SECRET',
  'AZURE_CLIENT_CERTIFICATE_PASSWORD',
];

export const VARIABLE_NAME = /^[A-Za-z]\w{0,63}$/;

/** A variable that makes a program load other code. */
export function isLoaderVariable(name: string): boolean {
  return /^(LD_|DYLD_|NODE_OPTIONS$|BASH_ENV$)/.test(name);
}
