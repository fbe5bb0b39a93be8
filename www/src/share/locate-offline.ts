/** Takes the place of `worker/locate.ts` in the single-file app, where nothing can be fetched. */

import InlineWorker from '../worker/worker?worker&inline';
import { fromBase64 } from './embedded';

let compiled: Promise<WebAssembly.Module> | undefined;

export function spawnWorker(): Worker {
  return new InlineWorker();
}

export function loadWasm(): Promise<WebAssembly.Module | BufferSource> {
  compiled ??= compile();
  return compiled;
}

async function compile() {
  const gzipped = new Blob([fromBase64(document.getElementById('wasm')?.textContent ?? '')]);
  const bytes = gzipped.stream().pipeThrough(new DecompressionStream('gzip'));
  return WebAssembly.compile(await new Response(bytes).arrayBuffer());
}
