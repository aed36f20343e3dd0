// curl against an HTTPS server on loopback, directly and through a relay. Both run under acb exec.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { ACB } from '../scripts/steps/run.js';
import { MANIFEST } from '../test/support/home.js';
import { race, runOnce } from './measure.js';
import { SECRET } from './stage.js';

const REQUESTS = 500;
const MEBIBYTES = 1024;

export async function relayLines(stage) {
  const { server, address, ca } = await upstream(stage);
  const [direct, relayed] = [stage.envHome(), stage.envHome()];
  const manifest = readFileSync(join(relayed.dir, MANIFEST), 'utf8');
  relayed.write(MANIFEST, `${manifest}relay = { to = ["${address}"], ca = "${ca}" }\n`);
  direct.env.CURL_CA_BUNDLE = ca;
  const both = (script) =>
    Object.entries({ direct, relayed }).map(([name, home]) => ({
      name,
      home,
      argv: [...ACB, 'exec', 'cred:c0', '--', 'sh', '-c', script],
    }));
  const curl = (path) =>
    `curl -fsS --fail-early -H "Authorization: Bearer $API_TOKEN" '${address}/${path}' > /dev/null`;
  const times = async (script, runs) => [...(await race(both(script), runs)).values()];
  try {
    const start = await times('true', 7);
    const one = await times(curl('0'), 3);
    const many = await times(curl(`[0-${REQUESTS}]`), 3);
    const large = [];
    for (const each of both(`${curl('large')} && grep VmHWM /proc/$PPID/status`)) large.push(await runOnce(each));
    return [
      ['', 'direct', 'relayed'],
      ['start', ...start.map((ms) => `${ms.toFixed(0)} ms`)],
      ['start and one request', ...one.map((ms) => `${ms.toFixed(0)} ms`)],
      ['each further request', ...many.map((ms, at) => `${((ms - one[at]) / REQUESTS).toFixed(2)} ms`)],
      [
        'a download of 1 GiB',
        ...large.map(({ ms }, at) => `${((MEBIBYTES * 1000) / (ms - one[at])).toFixed(0)} MiB/s`),
      ],
      ["exec's peak memory during it", ...large.map(({ tail }) => `${(/\d+/.exec(tail)[0] / 1024).toFixed(0)} MiB`)],
    ];
  } finally {
    server.close();
  }
}

async function upstream(stage) {
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=bench -addext subjectAltName=IP:127.0.0.1';
  const [ca, key] = ['ca.pem', 'key.pem'].map((file) => join(stage.folder, file));
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', ca], { stdio: 'ignore' });
  const block = readFileSync(stage.output(1));
  const server = createServer({ cert: readFileSync(ca), key: readFileSync(key) }, ({ url, headers }, response) => {
    if (headers.authorization !== `Bearer ${SECRET}`) response.writeHead(401).end();
    else if (url === '/large') pipeline(Array(MEBIBYTES).fill(block), response, () => {});
    else response.end('{"ok":true}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, ca, address: `https://127.0.0.1:${server.address().port}` };
}
