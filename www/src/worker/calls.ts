import type { Calls as RustCalls } from './bindings';

export interface Calls extends RustCalls {
  /** From `src/wasm/export.rs`: only a browser has a `Blob`. */
  export_zip(cancelToken: string): Blob;
}

export type CallName = keyof Calls;
export type Args<Name extends CallName> = Parameters<Calls[Name]>;
export type Result<Name extends CallName> = ReturnType<Calls[Name]>;

/** A file and its path within what was dropped. */
export interface DroppedFile {
  path: string;
  blob: Blob;
  /** Its content, once a worker has read that ahead. */
  bytes?: Uint8Array;
}

export interface ReadProgress {
  path: string;
  /** Read so far, from all files. */
  bytes: number;
}
