// Runs on Windows: keeps Wine's desktop open, for an hour at most.
require('koffi').load('user32.dll').func('void *GetDesktopWindow()')();
require('node:fs').writeFileSync('C:\\desktop-ready', '');
setTimeout(() => {}, 3_600_000);
