/** The pointer and the keys, as MindStudio Insight and Perfetto have them. */

import { batch } from '@preact/signals';
import type { SliceId } from '../../worker/bindings';
import { address, laneText } from './address';
import { firstInSight, sliceAt, verticalNeighbour } from './hit';
import { RULER_PX } from './layout';
import type { Timeline } from './model';

export const ZOOM_STEP = 1.4;
/** Of the view's width. */
const PAN_STEP = 0.12;
const ZOOM_PER_WHEEL_PX = 0.004;
const WHEEL_LINE_PX = 30;
const MIN_DRAG_PX = 4;

interface Point {
  x: number;
  y: number;
}

export function listenToPointer(canvas: HTMLCanvasElement, timeline: Timeline, signal: AbortSignal) {
  const { view } = timeline;
  let press: { start: Point; time: number; last: Point; pans: boolean; moved: boolean } | null = null;
  const on = <Name extends keyof HTMLElementEventMap>(name: Name, handle: (event: HTMLElementEventMap[Name]) => void) =>
    canvas.addEventListener(name, handle, { signal, passive: false });
  const pointOf = ({ clientX, clientY }: MouseEvent): Point => {
    const { left, top } = canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };

  on('wheel', (event) => {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PX;
    const [across, down] = [event.deltaX * scale, event.deltaY * scale];
    if (event.ctrlKey || event.metaKey) view.zoom(Math.exp(down * ZOOM_PER_WHEEL_PX), pointOf(event).x);
    else if (event.shiftKey || Math.abs(across) > Math.abs(down)) view.pan(across || down);
    else return;
    event.preventDefault();
  });
  on('pointerdown', (event) => {
    if (event.button > 1) return;
    const start = pointOf(event);
    const hasModifier = event.shiftKey || event.ctrlKey || event.metaKey;
    const pans = hasModifier || event.button === 1 || event.pointerType === 'touch' || start.y < RULER_PX;
    press = { start, time: view.timeAt(start.x), last: start, pans, moved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  on('pointermove', (event) => {
    const point = pointOf(event);
    timeline.pointer.value = point;
    if (!press) return;
    press.moved ||= Math.hypot(point.x - press.start.x, point.y - press.start.y) >= MIN_DRAG_PX;
    if (!press.moved) return;
    if (press.pans) view.pan(press.last.x - point.x);
    else timeline.dragged.value = rangeBetween(timeline, press.time, press.start.y, point);
    press.last = point;
  });
  on('pointerup', () => {
    const range = timeline.dragged.value;
    batch(() => {
      if (range && range.span[0] < range.span[1]) timeline.selectRange(range);
      else if (press && !press.moved) timeline.select(selectable(sliceAt(timeline, press.start.x, press.start.y)));
      timeline.dragged.value = null;
    });
    press = null;
  });
  on('pointercancel', () => {
    press = null;
    timeline.dragged.value = null;
  });
  on('pointerleave', () => {
    timeline.pointer.value = null;
  });
  on('dblclick', () => timeline.fit());
}

const selectable = (id: SliceId | null) => (id?.source === 'counter' ? null : id);

function rangeBetween({ view, bands }: Timeline, time: number, y: number, point: Point) {
  const other = view.timeAt(Math.max(0, Math.min(view.size.value.width, point.x)));
  const [top, bottom] = [Math.min(y, point.y), Math.max(y, point.y)];
  const crossed = bands.value.filter((band) => Math.max(band.y, band.ceiling) <= bottom && band.y + band.height > top);
  const lanes = [...new Map(crossed.map(({ id }) => [laneText(id), id])).values()];
  return { span: [Math.min(time, other), Math.max(time, other)] as const, lanes };
}

/** `others` are the keys that belong to the view's controls. */
export function listenToKeys(timeline: Timeline, others: Record<string, () => void>, signal: AbortSignal) {
  const { view, pointer } = timeline;
  const go = (id: SliceId | undefined) => id && timeline.select(selectable(id));
  const step = (backward: boolean) =>
    address.slice.value ? timeline.selectNeighbour(backward) : timeline.select(firstInSight(timeline));
  const anywhere: Record<string, () => void> = {
    w: () => view.zoom(1 / ZOOM_STEP, pointer.value?.x),
    s: () => view.zoom(ZOOM_STEP, pointer.value?.x),
    a: () => view.pan(-PAN_STEP * view.size.value.width),
    d: () => view.pan(PAN_STEP * view.size.value.width),
    f: () => timeline.fit(),
    0: () => view.show(view.whole),
    m: () => timeline.toggleMark(),
    escape: () => timeline.select(null),
    ...others,
  };
  const onCanvas: Record<string, () => void> = {
    arrowleft: () => step(true),
    arrowright: () => step(false),
    arrowup: () => go(verticalNeighbour(timeline, true)),
    arrowdown: () => go(verticalNeighbour(timeline, false)),
  };
  const handle = (event: KeyboardEvent) => {
    const target = event.target instanceof Element ? event.target : null;
    if (event.ctrlKey || event.metaKey || event.altKey || target?.closest('input, select, textarea, dialog')) return;
    const key = event.key.toLowerCase();
    const scrolls = !timeline.details.value && (key === 'arrowup' || key === 'arrowdown');
    const action = anywhere[key] ?? (target?.matches('canvas') && !scrolls ? onCanvas[key] : undefined);
    if (!action) return;
    event.preventDefault();
    action();
  };
  addEventListener('keydown', handle, { signal });
}
