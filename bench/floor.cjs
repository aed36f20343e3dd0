// The least that a wrapper written for Node can do: start a command and pass its output on.
const child = require('node:child_process').spawn(process.argv[2], process.argv.slice(3), {
  stdio: ['inherit', 'pipe', 'pipe'],
});
child.stdout.pipe(process.stdout);
child.stderr.pipe(process.stderr);
child.on('close', (code) => {
  process.exitCode = code ?? 1;
});
