import type { Drafting } from '../../src/api/index.ts';

export const drafting: Drafting = {
  example: {
    note:
      'A credential looks like this. An agent runs `acb exec cred:svc-bot -- <command>`, and only that command gets ' +
      '$SVC_USERNAME and $SVC_PASSWORD. With no Vault, use source = "env" and from_env = "VARIABLE" in place of ' +
      'vault and fields.',
    id: 'cred:svc-bot',
    settings: { vault: 'kv/agents/svc-bot', fields: ['username', 'password'], env_prefix: 'SVC' },
  },
};
