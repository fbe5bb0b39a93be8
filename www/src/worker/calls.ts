import type { Overview, Summary } from '../job/types';

/**
 * The exports of `src/wasm/`, by their Rust names. Each part of the page declares those that it uses:
 *
 *     declare module '../worker/calls' {
 *       interface Calls { files(): FilesView }
 *     }
 */
export interface Calls {
  summary(): Summary;
  overview(step: number | null): Overview;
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

/** How much of each capture is read. */
export type Pass = 'preview' | 'whole';

/** The bytes of a capture that each pass covers, and its files. */
export type CaptureSize = Record<Pass, number | null> & { paths: string[] };
