/** The bindings that `cargo xtask site` writes. Their functions are typed by `Calls`. */
declare module '#generated/npulens.js' {
  export default function init(options: { module_or_path: WebAssembly.Module | BufferSource }): Promise<unknown>;

  export class WasmSession {
    free(): void;
  }

  export class Opening {
    constructor(files: unknown[], run: string | null, onRead: (path: string, bytes: number) => void);
    work(): unknown;
    hand_over(index: number, depth: string): Uint8Array<ArrayBuffer>[];
    accept(index: number, depth: string, summaries: Uint8Array, details: Blob[]): void;
    lose(index: number): void;
    cancel(index: number): void;
    preview(): WasmSession;
    finish(): WasmSession;
  }
}
