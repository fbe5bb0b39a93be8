/**
 * A browser compiles each WebAssembly function when it first runs, and optimises it when it has run a lot. Opening the
 * example unseen, while the user looks for their files, takes that out of the wait that follows.
 */

import { Engine } from '../worker/engine';
import { loadWasm } from '../worker/locate';
import { exampleFile, hasExample } from './example';
import { pageState } from './state';

export async function rehearse() {
  await loadWasm();
  if (!hasExample || pageState.value !== 'empty') return;
  const [engine, superseded] = [new Engine(), new AbortController()];
  superseded.signal.addEventListener('abort', () => engine.close());
  const unsubscribe = pageState.subscribe((state) => state !== 'empty' && superseded.abort());
  try {
    await engine.open([await exampleFile(superseded.signal)], null, () => {});
    await engine.call('summary');
  } finally {
    unsubscribe();
    engine.close();
  }
}
