// Runs on Windows: prints the DPAPI blob of the bytes on its input, in base64.
const { readFileSync } = require('node:fs');
const koffi = require('koffi');

koffi.struct('Bytes', { size: 'uint32_t', data: 'void *' });
const protect = koffi
  .load('crypt32.dll')
  .func('int CryptProtectData(Bytes *, void *, void *, void *, void *, uint32_t, _Out_ Bytes *)');
const data = readFileSync(0);
const blob = {};
if (!protect({ size: data.length, data }, null, null, null, null, 1, blob)) process.exit(1);
process.stdout.write(Buffer.from(koffi.decode(blob.data, 'uint8_t', blob.size)).toString('base64'));
