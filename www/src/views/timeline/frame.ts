/** The worker's picture of the visible rows; `src/timeline/frame.rs` describes its bytes. */

import type { FrameRequest, Source } from '../../worker/bindings';
import { type LaneId, SOURCES } from './calls';

const PENDING = 0xffff_ffff;
const WORDS_PER_RUN = 5;
const WORD_BYTES = 4;

/** Pixels are those of the frame; `shade` is a position in `SHADES`. */
export type RunVisitor = (
  left: number,
  right: number,
  shade: number,
  source: Source,
  row: number,
  label?: string,
) => void;

const rowKey = (rank: number, key: string, depth: number) => `${rank}.${key}.${depth}`;

export class Frame {
  /** Whether every row is there. The worker leaves out those that would take long to index. */
  readonly complete: boolean = true;
  readonly #rows = new Map<string, Uint32Array>();
  readonly #labels: string[];

  constructor(
    readonly request: FrameRequest,
    bytes: Uint8Array,
  ) {
    const [size = 0] = new Uint32Array(bytes.buffer, 0, 1);
    const words = new Uint32Array(bytes.buffer, WORD_BYTES, size);
    this.#labels = JSON.parse(new TextDecoder().decode(bytes.subarray((size + 1) * WORD_BYTES)));
    let next = 0;
    for (const row of request.rows) {
      const runs = words[next++] ?? 0;
      if (runs === PENDING) {
        this.complete = false;
      } else {
        this.#rows.set(rowKey(...row), words.subarray(next, next + runs * WORDS_PER_RUN));
        next += runs * WORDS_PER_RUN;
      }
    }
  }

  has(lane: LaneId, depth: number): boolean {
    return this.#rows.has(rowKey(...lane, depth));
  }

  timeAt(pixel: number): number {
    const { from, to, width } = this.request;
    return from + ((to - from) * pixel) / width;
  }

  /** From left to right. There are tens of thousands, so no object is made for one. */
  forEachRun(lane: LaneId, depth: number, visit: RunVisitor) {
    const words = this.#rows.get(rowKey(...lane, depth)) ?? [];
    const word = (index: number) => words[index] as number;
    for (let at = 0; at < words.length; at += WORDS_PER_RUN) {
      const [kind, label] = [word(at + 2), word(at + 4)];
      const text = label ? this.#labels[label - 1] : undefined;
      visit(word(at), word(at + 1), kind & 0xff, SOURCES[kind >> 8] as Source, word(at + 3), text);
    }
  }
}
