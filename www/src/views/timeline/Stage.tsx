/** The canvas, beside the lanes' names, in a box that scrolls. */

import { computed, effect } from '@preact/signals';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { t } from '../../i18n';
import { address, spanText } from './address';
import { listenToPointer } from './input';
import { LaneNames } from './LaneNames';
import type { Timeline } from './model';
import { paint } from './paint';
import { palette } from './palette';
import { Tooltip } from './Tooltip';

export function Stage({ timeline }: { timeline: Timeline }) {
  const [scroller, canvas] = [useRef<HTMLDivElement>(null), useRef<HTMLCanvasElement>(null)];
  const { view } = timeline;
  const height = timeline.layout.value.height;

  useLayoutEffect(() => (canvas.current ? attach(canvas.current, timeline) : undefined), [timeline]);

  const onScroll = () => {
    view.scroll.value = scroller.current?.scrollTop ?? 0;
  };
  const follow = (top: number) => {
    // Repeating the box's own position would end a smooth scroll.
    if (top === scroller.current?.scrollTop) return;
    scroller.current?.scrollTo({ top });
    onScroll();
  };
  useLayoutEffect(() => view.scroll.subscribe(follow), [view]);
  return (
    <div class="lanes" ref={scroller} style={{ '--lanes-height': `${height}px` }} onScroll={onScroll}>
      <div class="lanes-extent">
        <div class="lanes-window">
          <LaneNames timeline={timeline} />
          <div class="lanes-canvas">
            <canvas
              ref={canvas}
              tabIndex={0}
              aria-label={t('Timeline. Press ? for its keys.', '时间线。按 ? 查看快捷键。')}
            />
            <Tooltip timeline={timeline} />
          </div>
        </div>
      </div>
    </div>
  );
}

/** Keeps the canvas sized, drawn and listened to. Returns how to stop. */
function attach(canvas: HTMLCanvasElement, timeline: Timeline): () => void {
  const { view } = timeline;
  const listeners = new AbortController();
  listenToPointer(canvas, timeline, listeners.signal);

  const measure = () => {
    view.size.value = { width: canvas.clientWidth, height: canvas.clientHeight };
  };
  const resizes = new ResizeObserver(measure);
  resizes.observe(canvas);
  measure();

  const isBusy = computed(() => !timeline.failure.value && (!timeline.isFresh || timeline.awaited.value > 0));
  const drawnFrom = [timeline.wanted, timeline.frame, timeline.details, timeline.range, address.marks, palette, isBusy];
  let scheduled = 0;
  const stopDrawing = effect(() => {
    for (const input of drawnFrom) input.value;
    canvas.ariaBusy = 'true';
    scheduled ||= requestAnimationFrame(() => {
      scheduled = 0;
      draw(canvas, timeline);
      canvas.ariaBusy = String(isBusy.value);
    });
  });
  return () => {
    stopDrawing();
    cancelAnimationFrame(scheduled);
    resizes.disconnect();
    listeners.abort();
  };
}

function draw(canvas: HTMLCanvasElement, timeline: Timeline) {
  const size = timeline.view.size.value;
  const [width, height] = [Math.round(size.width * devicePixelRatio), Math.round(size.height * devicePixelRatio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext('2d');
  if (!pen || width === 0) return;
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  paint(pen, timeline);
  // For scripts that drive the page: the time that is shown with its own data.
  if (timeline.isFresh) canvas.dataset.drawn = spanText(timeline.view.span.value);
}
