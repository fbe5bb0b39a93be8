/** Draws the ruler and the lanes. The last frame is stretched to the view until the next one comes. */

import { t } from '../../i18n';
import type { Frame } from './frame';
import { OVERLAP, type Placed, RULER_PX, rowTop, visibleDepths } from './layout';
import type { Timeline } from './model';
import { clipped, paintOverlay } from './overlay';
import { palette } from './palette';
import type { Viewport } from './viewport';
import { labelOf, moment, reading } from './words';

type Pen = CanvasRenderingContext2D;

const MIN_TICK_PX = 110;
/** A slice this wide is set apart from the next by a gap. Narrower ones of one colour are drawn as one. */
const MIN_SEPARATE_PX = 4;
const MIN_LABELLED_PX = 28;
const LABEL_PADDING_PX = 4;
const NARROWEST_LETTER_PX = 3;

export function paint(pen: Pen, timeline: Timeline) {
  const { view, frame, bands, layout } = timeline;
  const [{ width, height }, colors] = [view.size.value, palette.value];
  pen.font = colors.font;
  pen.textBaseline = 'middle';
  fill(pen, colors.surface, 0, 0, width, height);
  paintRuler(pen, view);
  for (const band of bands.value) {
    clipped(pen, view, band, () => {
      if (band.lane === OVERLAP) fill(pen, colors.sunken, 0, band.y, width, band.height);
      fill(pen, colors.border, 0, band.y + band.height - 1, width, 1);
      if (band.lane === OVERLAP && !frame.value?.has(band.id, 0)) {
        write(pen, colors.muted, t('Loading…', '加载中…'), LABEL_PADDING_PX, band.y + band.height / 2);
      }
      if (!frame.value) return;
      if (band.lane.peak !== null) return paintCounter(pen, view, frame.value, band);
      for (const depth of visibleDepths(band, height)) paintRow(pen, view, frame.value, band, depth);
    });
  }
  const { stickyHeight } = layout.value;
  fill(pen, stickyHeight > RULER_PX ? colors.muted : colors.borderStrong, 0, stickyHeight - 1, width, 1);
  paintOverlay(pen, timeline);
}

function fill(pen: Pen, color: string, x: number, y: number, width: number, height: number) {
  pen.fillStyle = color;
  pen.fillRect(x, y, width, height);
}

function write(pen: Pen, color: string, text: string, x: number, y: number) {
  pen.fillStyle = color;
  pen.fillText(text, x, y);
}

function paintRuler(pen: Pen, view: Viewport) {
  const [[from, to], { width, height }, colors] = [view.span.value, view.size.value, palette.value];
  const least = Math.max((view.length * MIN_TICK_PX) / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((times) => times * power >= least) ?? 10);
  for (let tick = 0; tick <= view.length / step; tick++) {
    const time = (Math.ceil(from / step) + tick) * step;
    const x = Math.round(view.xOf(time));
    fill(pen, colors.border, x, 0, 1, height);
    const [label, left] = [moment(time, step, Math.max(-from, to)), x + LABEL_PADDING_PX];
    if (left + pen.measureText(label).width <= width) write(pen, colors.muted, label, left, RULER_PX / 2);
  }
}

/** From the frame's pixels to the canvas's, cut off just outside it. */
function stretch(view: Viewport, frame: Frame) {
  const [start, { width }] = [view.xOf(frame.timeAt(0)), view.size.value];
  const scale = (view.xOf(frame.request.to) - start) / frame.request.width;
  return (pixel: number) => Math.max(-1, Math.min(width + 1, Math.round(start + pixel * scale)));
}

function paintRow(pen: Pen, view: Viewport, frame: Frame, band: Placed, depth: number) {
  const [xOf, top, height, { shades }] = [stretch(view, frame), rowTop(band, depth), band.rowHeight - 1, palette.value];
  const held = { left: 0, right: 0, shade: -1 };
  const flush = () => {
    const colors = shades[held.shade];
    if (colors) fill(pen, colors.fill, held.left, top, held.right - held.left, height);
    held.shade = -1;
  };
  frame.forEachRun(band.id, depth, (first, past, shade, source, _row, label) => {
    const left = xOf(first);
    const right = Math.max(xOf(past), left + 1);
    const isSeparate = right - left >= MIN_SEPARATE_PX && source !== 'overlap';
    if (shade !== held.shade || left > held.right || isSeparate) {
      flush();
      held.left = left;
      held.shade = shade;
    }
    held.right = isSeparate ? right - 1 : right;
    const colors = shades[shade];
    if (label === undefined || !colors || right - left < MIN_LABELLED_PX) return;
    flush();
    const room = right - left - 2 * LABEL_PADDING_PX;
    const namesShade = source === 'overlap' && pen.measureText(colors.label).width <= room;
    const text = namesShade ? colors.label : fitted(pen, labelOf(label, source), room);
    write(pen, colors.ink, text, left + LABEL_PADDING_PX, top + height / 2 + 0.5);
  });
  flush();
}

function fitted(pen: Pen, text: string, room: number): string {
  let shown = text.slice(0, room / NARROWEST_LETTER_PX);
  let kept = shown.length;
  for (let width = pen.measureText(shown).width; width > room && kept > 0; width = pen.measureText(shown).width) {
    kept = Math.min(kept - 1, Math.floor((kept * room) / width));
    shown = `${text.slice(0, kept)}…`;
  }
  return kept > 1 || shown === text ? shown : '';
}

function paintCounter(pen: Pen, view: Viewport, frame: Frame, band: Placed) {
  const [xOf, colors, peak] = [stretch(view, frame), palette.value, band.lane.peak ?? 0];
  const [top, room] = [rowTop(band, 0), band.rowHeight - 1];
  const held = { left: 0, right: 0, height: 0 };
  const flush = () => {
    const [y, width] = [top + room - held.height, held.right - held.left];
    fill(pen, colors.accentSoft, held.left, y, width, held.height);
    fill(pen, colors.accent, held.left, y, width, 1);
  };
  frame.forEachRun(band.id, 0, (first, past, _shade, _source, value) => {
    const height = Math.max(1, Math.round((room * value) / (peak || 1)));
    if (height !== held.height) {
      flush();
      held.left = xOf(first);
      held.height = height;
    }
    held.right = xOf(past);
  });
  flush();
  write(pen, colors.muted, `${t('peak', '峰值')} ${reading(band.lane, peak)}`, LABEL_PADDING_PX, top + room * 0.7);
}
