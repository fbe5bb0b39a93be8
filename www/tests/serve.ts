import { fileURLToPath } from 'node:url';
import { preview } from 'vite';

/** Serves the built site under a sub-path, on a free port, for as long as the tests run. */
export default async function serve() {
  const root = fileURLToPath(new URL('..', import.meta.url));
  const server = await preview({ root, base: '/tools/npulens/', preview: { host: '127.0.0.1', port: 0 } });
  process.env.NPULENS_SITE = server.resolvedUrls?.local[0];
  return () => server.close();
}
