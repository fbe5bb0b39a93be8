/** A read costs about a millisecond whatever its size, and a job has several small files for each rank. */

import type { DroppedFile } from './calls';

const SMALL_BYTES = 4096;
const FILES_PER_READ = 512;
/** Every reader gets a copy. */
const MAX_FILES = 16_384;

/** Reads the small files together, and gives each its `bytes`. */
export async function preloadSmall(files: DroppedFile[]) {
  const small = files.filter(({ blob }) => blob.size > 0 && blob.size <= SMALL_BYTES).slice(0, MAX_FILES);
  while (small.length > 0) {
    const batch = small.splice(0, FILES_PER_READ);
    // A file that has changed fails its batch, and is reported when it is read alone.
    const joined = await new Blob(batch.map(({ blob }) => blob)).arrayBuffer().catch(() => null);
    if (joined?.byteLength !== batch.reduce((sum, { blob }) => sum + blob.size, 0)) continue;
    let offset = 0;
    for (const file of batch) {
      file.bytes = new Uint8Array(joined, offset, file.blob.size);
      offset += file.blob.size;
    }
  }
}
