/** The bindings that `cargo xtask site` writes. Their functions are typed by `Calls`. */
declare module '#generated/npulens.js' {
  export default function init(options: { module_or_path: WebAssembly.Module | BufferSource }): Promise<unknown>;
  export function open(files: unknown[], run: string | null, onRead: (path: string, bytes: number) => void): object;
}
