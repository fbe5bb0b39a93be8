/** Where the worker and the WebAssembly come from. */

import wasmAddress from '#generated/npulens_bg.wasm?url';
import SiteWorker from './worker?worker';

let compiled: Promise<WebAssembly.Module> | undefined;

export function spawnWorker(): Worker {
  return new SiteWorker();
}

/** Compiled once for all workers, and from bytes, because many intranet servers do not know the MIME type. */
export function loadWasm(): Promise<WebAssembly.Module | BufferSource> {
  compiled ??= compile().catch((error) => {
    compiled = undefined;
    throw error;
  });
  return compiled;
}

async function compile() {
  const response = await fetch(wasmAddress);
  if (!response.ok) throw new Error(`${wasmAddress}: HTTP ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}
