import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { preview } from 'vite';
import { fixture, overview, serving, test } from './sharing';
import { expect } from './support';

function selfSigned() {
  const [key, cert] = [test.info().outputPath('key.pem'), test.info().outputPath('cert.pem')];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' });
  return { key: readFileSync(key), cert: readFileSync(cert) };
}

test('an https page opens a bundle from https storage, and from http on loopback', async ({ teammate, storage }) => {
  const [https, bundle] = [selfSigned(), serving(readFileSync(fixture('version-1.npulens')))];
  const root = fileURLToPath(new URL('..', import.meta.url));
  const site = await preview({ root, preview: { host: '127.0.0.1', port: 0, https } });
  const secure = createServer(https, bundle);
  await new Promise<void>((listening) => secure.listen(0, '127.0.0.1', listening));
  try {
    for (const origin of [`https://127.0.0.1:${(secure.address() as AddressInfo).port}`, await storage(bundle)]) {
      const address = `${site.resolvedUrls?.local[0]}#url=${origin}/job.npulens`;
      const page = await teammate(address, { ignoreHTTPSErrors: true });
      expect(await page.evaluate(() => location.protocol)).toBe('https:');
      expect((await overview(page)).rules.length, origin).toBeGreaterThan(0);
      await page.close();
    }
  } finally {
    secure.close().closeAllConnections();
    await site.close();
  }
});
