/** The bindings that `cargo xtask site` writes. Their functions are typed by `Calls`. */
declare module '#generated/npulens.js' {
  export default function init(options: { module_or_path: WebAssembly.Module | BufferSource }): Promise<unknown>;

  export class PageSession {
    free(): void;
  }

  export function sessionless(): object;

  type Pass = import('./bindings').Pass;
  type OnRead = (path: string, bytes: number) => void;

  /** A capture's encoded summaries, and the detail of each of its ranks. */
  export type Handover = [summaries: Uint8Array<ArrayBuffer>, ...details: Blob[]];

  export class Opening {
    constructor(files: unknown[], run: string | null, onRead: OnRead);
    captures(): import('./bindings').CaptureSize[];
    plan(index: number): Uint8Array;
    hand_over(index: number, pass: Pass): Handover;
    accept(index: number, summaries: Uint8Array, details: Blob[]): void;
    lose(index: number): void;
    preview(): PageSession | undefined;
    finish(): PageSession;
  }

  export class CaptureReader {
    constructor(files: unknown[], readers: number, onRead: OnRead);
    hand_over(plan: Uint8Array, pass: Pass): Handover;
    free(): void;
  }
}
