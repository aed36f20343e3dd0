import { expect, test } from 'vitest';
import { credTable, parityHome, SECRET } from '../support/parity.js';

test("a server's credential replaces a variable that the shell exports", async () => {
  const command = JSON.stringify(['/bin/sh', '-c', `echo \${#TOKEN}`]);
  const server = `[capability."mcp:one"]\ncommand = ${command}\ncreds = ["cred:demo"]\n`;
  const home = parityHome(server + credTable([], 'demo', 'inject = { password = "TOKEN" }'));
  const result = await home.acb(['exec', 'mcp:one'], { env: { TOKEN: 'x' } });
  expect(result).toMatchObject({ exitCode: 0, stdout: `${SECRET.length}\n` });
});
