/** Listens on a port, which it leaves in the file `port`. */
export const DAEMON = `
  const fs = require('node:fs');
  const server = require('node:net').createServer((socket) => socket.destroy());
  server.listen(0, '127.0.0.1', () => {
    fs.writeFileSync('port.new', String(server.address().port));
    fs.renameSync('port.new', 'port');
  });`;

/**
 * Starts the daemon through a go-between that exits, so that no chain of parents leads to it. Then waits, or exits.
 *
 * Both starts must be detached, or Node makes a job for them inside acb's. Ending acb's job would then free that empty
 * one, which Wine 8's server has noted as the next to visit (`terminate_job`): it corrupts its heap, and fails later.
 */
export const PARENT = `
  const start = "child_process.spawn(process.execPath, ['daemon.cjs'], { detached: true, stdio: 'ignore' }).unref()";
  require('node:child_process').spawnSync(process.execPath, ['-e', start], { detached: true, stdio: 'ignore' });
  const timer = setInterval(() => {
    if (!require('node:fs').existsSync('port')) return;
    clearInterval(timer);
    console.log('ready');
    if (process.argv[2] === 'exit') process.exitCode = 7;
    else setInterval(() => {}, 1000);
  }, 50);`;
