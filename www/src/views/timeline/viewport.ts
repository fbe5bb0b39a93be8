/** The stretch of time that is shown. */

import { signal } from '@preact/signals';
import type { Span } from './calls';

const SHORTEST_NS = 100;
/** Around a span that is fitted, as a share of it on either side. */
const FIT_MARGIN = 0.25;
const WHOLE_MARGIN = 0.01;
/** What is shown around a moment, as a share of the job. */
const MOMENT_SHARE = 0.01;
/** A slice narrower than this is zoomed in on, until the view is so many times its length. */
const MIN_PIXELS = 3;
const ROOMY_TIMES = 20;

export class Viewport {
  readonly span;
  /** The canvas, in CSS pixels. */
  readonly size = signal({ width: 0, height: 0 });
  readonly scroll = signal(0);
  readonly whole: Span;

  constructor([start, end]: Span) {
    const margin = Math.ceil(Math.max((end - start) * WHOLE_MARGIN, SHORTEST_NS));
    this.whole = [start - margin, end + margin];
    this.span = signal(this.whole);
  }

  get length(): number {
    return this.span.value[1] - this.span.value[0];
  }

  xOf(time: number): number {
    return ((time - this.span.value[0]) / this.length) * this.size.value.width;
  }

  timeAt(x: number): number {
    return this.span.value[0] + (x / this.size.value.width) * this.length;
  }

  /** As near as the job's ends and the closest zoom allow. */
  show([from, to]: Span) {
    const [first, last] = this.whole;
    const length = Math.round(Math.min(Math.max(to - from, SHORTEST_NS), last - first));
    const start = Math.round(Math.max(first, Math.min((from + to - length) / 2, last - length)));
    const [shownFrom, shownTo] = this.span.peek();
    if (start !== shownFrom || start + length !== shownTo) this.span.value = [start, start + length];
  }

  fit([from, to]: Span) {
    const margin = from < to ? (to - from) * FIT_MARGIN : ((this.whole[1] - this.whole[0]) * MOMENT_SHARE) / 2;
    this.show([from - margin, to + margin]);
  }

  /** A `factor` below 1 zooms in. The time at `x` stays where it is. */
  zoom(factor: number, x = this.size.value.width / 2) {
    const [[from, to], pivot] = [this.span.value, this.timeAt(x)];
    const allowed = Math.max(factor, SHORTEST_NS / this.length);
    this.show([pivot - (pivot - from) * allowed, pivot + (to - pivot) * allowed]);
  }

  pan(pixels: number) {
    this.show([this.timeAt(pixels), this.timeAt(pixels) + this.length]);
  }

  /** Keeps the zoom. */
  panTo([from, to]: Span) {
    const [shownFrom, shownTo] = this.span.value;
    if (from >= shownTo || to <= shownFrom) this.show([from - this.length / 2, from + this.length / 2]);
  }

  /** Moves no more than it must for the span to be seen. */
  reveal([from, to]: Span) {
    const [middle, [shownFrom, shownTo]] = [(from + to) / 2, this.span.value];
    const isTiny = from < to && this.xOf(to) - this.xOf(from) < MIN_PIXELS;
    const length = isTiny ? (to - from) * ROOMY_TIMES : this.length;
    if (to - from > length) this.fit([from, to]);
    else if (isTiny || from < shownFrom || to > shownTo) this.show([middle - length / 2, middle + length / 2]);
  }
}
