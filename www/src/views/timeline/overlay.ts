/** Draws what lies over the lanes: marks, the range, the selection, its peers and its launch. */

import type { Details, Place } from '../../worker/bindings';
import { address, laneText } from './address';
import type { Span } from './calls';
import { findBand, OVERLAP, type Placed, place, RULER_PX, rowTop, visibleDepths } from './layout';
import type { Range, Timeline } from './model';
import { palette } from './palette';
import type { Viewport } from './viewport';
import { length } from './words';

type Pen = CanvasRenderingContext2D;

const TINT = 0.16;
const ARROW_HEAD_PX = 8;
const ARROW_HEAD_RADIANS = 0.42;
const OUTSIDE_PX = 4;

export function clipped(pen: Pen, view: Viewport, { ceiling }: { ceiling: number }, draw: () => void) {
  pen.save();
  pen.beginPath();
  pen.rect(0, ceiling, view.size.value.width, view.size.value.height);
  pen.clip();
  draw();
  pen.restore();
}

export function paintOverlay(pen: Pen, timeline: Timeline) {
  const { view, range, details } = timeline;
  for (const mark of address.marks.value) paintSpan(pen, view, mark, palette.value.mark);
  if (range.value) paintRange(pen, timeline, range.value);
  if (details.value) paintSelection(pen, timeline, details.value);
}

/** The left edge and the width, cut off just outside the canvas. */
function box(view: Viewport, [from, to]: Span): [left: number, width: number] {
  const xOf = (time: number) => Math.max(-OUTSIDE_PX, Math.min(view.size.value.width + OUTSIDE_PX, view.xOf(time)));
  const left = Math.round(xOf(from));
  return [left, Math.max(1, Math.round(xOf(to)) - left)];
}

/** Two lines through all lanes, and the length between them on the ruler. */
function paintSpan(pen: Pen, view: Viewport, span: Span, color: string) {
  const [left, width] = box(view, span);
  pen.fillStyle = color;
  for (const x of [left, left + width - 1]) pen.fillRect(x, 0, 1, view.size.value.height);
  const text = length(span[1] - span[0]);
  const textWidth = pen.measureText(text).width;
  if (width < textWidth + 2 * OUTSIDE_PX) return pen.fillRect(left - 2, 0, width + 4, RULER_PX / 4);
  pen.fillRect(left, 0, width, RULER_PX - 1);
  pen.fillStyle = palette.value.surface;
  pen.fillText(text, left + (width - textWidth) / 2, RULER_PX / 2);
}

function paintRange(pen: Pen, { view, bands }: Timeline, { span, lanes }: Range) {
  const [[left, width], chosen] = [box(view, span), new Set(lanes.map(laneText))];
  for (const band of bands.value.filter(({ id }) => chosen.has(laneText(id)))) {
    clipped(pen, view, band, () => {
      pen.globalAlpha = TINT;
      pen.fillStyle = palette.value.accent;
      pen.fillRect(left, band.y, width, band.height);
    });
  }
  paintSpan(pen, view, span, palette.value.accent);
}

function outline(pen: Pen, view: Viewport, band: Placed, depth: number, span: Span, lineWidth: number) {
  const [left, width] = box(view, span);
  clipped(pen, view, band, () => {
    Object.assign(pen, { strokeStyle: palette.value.text, lineWidth });
    pen.strokeRect(left, rowTop(band, depth), width, band.rowHeight - 1);
  });
}

function paintSelection(pen: Pen, timeline: Timeline, { place: chosen, peers, launched_by, launched }: Details) {
  const { view, bands, frame } = timeline;
  const peerOn = new Map(peers.map((peer) => [peer.id.rank, peer]));
  for (const band of bands.value) {
    const [rank, key] = band.id;
    const peer = peerOn.get(rank);
    if (peer && band.lane === OVERLAP) outline(pen, view, band, 0, [peer.start, peer.end], 1);
    for (const depth of peer?.lane === key ? visibleDepths(band, view.size.value.height) : []) {
      frame.value?.forEachRun(band.id, depth, (_left, _right, _shade, _source, row) => {
        if (row === peer?.id.row) outline(pen, view, band, depth, [peer.start, peer.end], 1);
      });
    }
    if (rank === chosen.id.rank && key === chosen.lane) {
      outline(pen, view, band, chosen.depth, [chosen.start, chosen.end], 2.5);
    }
  }
  const chain = [...launched_by, chosen];
  launched_by.forEach((call, index) => {
    paintArrow(pen, timeline, call, chain[index + 1] ?? chosen);
  });
  for (const work of launched) paintArrow(pen, timeline, chosen, work);
}

/** From the start of one slice to the start of another, either of which may be out of sight. */
function paintArrow(pen: Pen, { view, layout }: Timeline, ...ends: [Place, Place]) {
  const [tail, head] = ends.map(({ id, lane, depth, start }) => {
    const band = findBand(layout.value, [id.rank, lane]);
    const placed = band && place(band, layout.value, view.scroll.value);
    return placed && { x: view.xOf(start), y: rowTop(placed, depth + 0.5), ceiling: placed.ceiling };
  });
  if (!tail || !head) return;
  const backward = Math.atan2(tail.y - head.y, tail.x - head.x);
  clipped(pen, view, { ceiling: Math.min(tail.ceiling, head.ceiling) }, () => {
    pen.beginPath();
    pen.moveTo(tail.x, tail.y);
    pen.lineTo(head.x, head.y);
    for (const angle of [backward - ARROW_HEAD_RADIANS, backward + ARROW_HEAD_RADIANS]) {
      pen.moveTo(head.x, head.y);
      pen.lineTo(head.x + ARROW_HEAD_PX * Math.cos(angle), head.y + ARROW_HEAD_PX * Math.sin(angle));
    }
    // A halo, so that it shows on any colour.
    Object.assign(pen, { strokeStyle: palette.value.surface, lineWidth: 3.5 }).stroke();
    Object.assign(pen, { strokeStyle: palette.value.text, lineWidth: 1.5 }).stroke();
  });
}
