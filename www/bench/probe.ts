/** Watches the built page from outside, so that what is measured is what is shipped. */

import type { Page } from '@playwright/test';

/** Times are `performance.now()`. */
export interface Probe {
  droppedAt?: number;
  findingsAt?: number;
  /** When the page last became free of loading. */
  loadedAt?: number;
  /** The first request to a worker since this was cleared, and the last answer. */
  askedAt?: number;
  answeredAt?: number;
  peakWasmBytes: number;
}

declare global {
  var probe: Probe;
}

export async function attachProbe(page: Page) {
  await page.addInitScript(nameWorkers);
  await page.addInitScript(watchPage);
  await page.route('**/assets/worker*.js', async (route) => {
    const response = await route.fetch();
    const report = `(${reportMemory})();`;
    const prelude = `(${startWorkersWith})(${JSON.stringify(report)});(${nameWorkers})();${report}`;
    await route.fulfill({ response, body: `${prelude}\n${await response.text()}` });
  });
}

/** Runs in the session's worker: no route reaches the workers that it starts, so it gives them the prelude itself. */
function startWorkersWith(prelude: string) {
  globalThis.Worker = class extends Worker {
    constructor(address: string | URL, options?: WorkerOptions) {
      const script = new Blob([`${prelude}importScripts(${JSON.stringify(address)});`], { type: 'text/javascript' });
      super(URL.createObjectURL(script), options);
    }
  };
}

/** Runs in the page and in each worker: gives each new worker a name, and says when it ends. */
function nameWorkers() {
  const channel = new BroadcastChannel('probe');
  globalThis.Worker = class extends Worker {
    readonly #name: string;

    constructor(address: string | URL, options?: WorkerOptions) {
      const name = crypto.randomUUID();
      super(address, { ...options, name });
      this.#name = name;
    }

    override terminate() {
      channel.postMessage({ name: this.#name, wasmBytes: 0 });
      super.terminate();
    }
  };
}

/** Runs in each worker: with every message that it sends, it tells the page the size of its WebAssembly memory. */
function reportMemory() {
  let memory: WebAssembly.Memory | undefined;
  const channel = new BroadcastChannel('probe');
  const [instantiate, post] = [WebAssembly.instantiate, postMessage];
  Object.assign(WebAssembly, {
    async instantiate(module: WebAssembly.Module, imports: WebAssembly.Imports) {
      const instance = await instantiate(module, imports);
      memory = instance.exports.memory as WebAssembly.Memory;
      return instance;
    },
  });
  Object.assign(globalThis, {
    postMessage(...args: unknown[]) {
      channel.postMessage({ name: self.name, wasmBytes: memory?.buffer.byteLength ?? 0 });
      Reflect.apply(post, globalThis, args);
    },
  });
}

/** Runs in the page, before its own scripts. */
function watchPage() {
  globalThis.probe = { peakWasmBytes: 0 };
  const wasmBytes = new Map<string, number>();
  new BroadcastChannel('probe').addEventListener('message', ({ data }) => {
    wasmBytes.set(data.name, data.wasmBytes);
    const total = [...wasmBytes.values()].reduce((sum, bytes) => sum + bytes, 0);
    probe.peakWasmBytes = Math.max(probe.peakWasmBytes, total);
  });
  globalThis.Worker = class extends Worker {
    constructor(...args: ConstructorParameters<typeof Worker>) {
      super(...args);
      this.addEventListener('message', () => {
        probe.answeredAt = performance.now();
      });
    }

    override postMessage(...args: unknown[]) {
      probe.askedAt ??= performance.now();
      Reflect.apply(super.postMessage, this, args);
    }
  };

  const noteDrop = () => {
    probe.droppedAt ??= performance.now();
  };
  for (const event of ['input', 'change']) addEventListener(event, noteDrop, { capture: true });

  new MutationObserver(() => {
    const isReady = document.body?.dataset.state === 'ready';
    const isLoaded = isReady && !document.querySelector('[aria-busy=true]');
    if (isLoaded || document.querySelector('[data-rule]')) probe.findingsAt ??= performance.now();
    probe.loadedAt = isLoaded ? (probe.loadedAt ?? performance.now()) : undefined;
  }).observe(document, { subtree: true, childList: true, attributes: true });
}
