import type { Protocol } from '../relay.ts';
import {
  BUNDLE_VARIABLES,
  EXCEPTION_VARIABLES,
  headerOf,
  isSecure,
  keys,
  PROXY_VARIABLES,
  type Settings,
} from './settings.ts';

export const httpProtocol: Protocol<Settings> = {
  name: 'HTTP',
  schemes: ['https', 'http'],
  plainSchemes: ['http'],
  keys,
  validate: ({ to }) =>
    to.every((url) => url.href === `${url.origin}/` && !url.host.includes('*'))
      ? []
      : [
          {
            key: 'to',
            message: 'an HTTP address in `to` must be a scheme, one host and perhaps a port',
            hint: 'Write it as "https://api.example.com", and limit its paths with `allow`.',
          },
        ],
  variables: ({ to, settings }) => [
    ...PROXY_VARIABLES,
    ...EXCEPTION_VARIABLES,
    ...(to.some(isSecure) ? BUNDLE_VARIABLES : []),
    ...(settings.base_url ? [settings.base_url] : []),
  ],
  usage: ({ settings }) =>
    `Send the placeholder in the \`${headerOf(settings)}\` header, and keep the proxy variables as they are.${
      settings.base_url ? ` A client that ignores proxies can use the address in \`${settings.base_url}\`.` : ''
    }`,
  load: () => import('./relay.ts'),
};
