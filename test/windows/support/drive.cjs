// Runs on Windows: starts a program as a harness would, with pipes and exactly the given variables, which Wine's own
// launcher cannot. It kills the program outright once the file `killFile` exists.
const { spawn } = require('node:child_process');
const { existsSync, readFileSync, writeFileSync } = require('node:fs');

const file = process.argv[2];
const { argv, env, cwd, input, killFile } = JSON.parse(readFileSync(file, 'utf8'));
// Detached, so that the job which Node keeps for its children does not do acb's work for it.
const child = spawn(argv[0], argv.slice(1), { env, cwd, detached: true });
const output = { stdout: [], stderr: [] };
for (const name of Object.keys(output)) child[name].on('data', (chunk) => output[name].push(chunk));
child.stdin.on('error', () => {}).end(input);
if (killFile) setInterval(() => existsSync(killFile) && child.kill('SIGKILL'), 50).unref();
// What a killed program leaves behind is for the test to judge; it must not hold up the result.
if (killFile) child.on('exit', () => setTimeout(() => child.stdio.map((stream) => stream.destroy()), 500));
child.on('close', (exitCode) => {
  const [stdout, stderr] = Object.values(output).map((chunks) => Buffer.concat(chunks).toString());
  writeFileSync(`${file}.result`, JSON.stringify({ exitCode, stdout, stderr }));
});
// A program that hangs is a result too, and must not look like a crash of Wine.
setTimeout(() => {
  writeFileSync(`${file}.result`, JSON.stringify({ exitCode: 'hung' }));
  process.exit();
}, 240_000).unref();
