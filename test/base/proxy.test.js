import { expect, test } from 'vitest';
import { proxyFor } from '../../src/base/http/proxy.ts';

test.each([
  ['https://vault.corp.test', '', true],
  ['https://vault.corp.test', '*', false],
  ['https://vault.corp.test', 'other.test, CORP.test', false],
  ['https://vault.corp.test', '*.corp.test', false],
  ['https://corp.test', '.corp.test', true],
  ['https://notcorp.test', 'corp.test', true],
  ['https://vault.test', 'vault.test:443', false],
  ['https://vault.test:8200', 'vault.test:443', true],
  ['https://192.0.2.7', '192.0.2.0/24', false],
  ['https://192.0.2.7', '192.0.2.128/25,192.0.2.0/99,2.7', true],
  ['https://[2001:db8::1]:8200', '2001:db8::1', false],
  ['https://[2001:db8::1]:8200', '[2001:db8::1]:8200', false],
  ['https://localhost:8200', '', false],
  ['https://127.0.0.2', '', false],
  ['http://vault.test', '', false],
])('%s with HTTPS_PROXY and NO_PROXY=%j is proxied: %s', (address, except, proxied) => {
  const proxy = proxyFor(new URL(address), { https: 'proxy.test:3128', except });
  expect(proxy).toBe(proxied ? 'http://proxy.test:3128' : undefined);
});

test("Vault's own proxy setting knows no exception", () => {
  expect(proxyFor(new URL('http://localhost'), { always: 'http://proxy.test', except: '*' })).toBe('http://proxy.test');
});
