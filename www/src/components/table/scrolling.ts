/** Keeps a grid's scrollbar and its topmost row in step. */

import { useLayoutEffect, useRef } from 'preact/hooks';

export const ROW_PX = 28;
/** Browsers cap an element's height, so beyond this a pixel of scrolling stands for more rows. */
export const MAX_SCROLLED_ROWS = 250_000;

interface Rows {
  count: number;
  visible: number;
  first: number;
  setFirst(first: number): void;
}

/** The props of the element that scrolls. Keys and the wheel move by rows, so that none is skipped in a long table. */
export function useRowScrolling({ count, visible, first, setFirst }: Rows) {
  const last = Math.max(count - visible, 0);
  const ref = useRef<HTMLElement>(null);
  /** The position that the rows already match, and the wheel's turn that has not yet made a row. */
  const known = useRef({ top: 0, wheelPx: 0 }).current;
  const range = (element: HTMLElement) => Math.max(element.scrollHeight - element.clientHeight, 1);
  const rowAt = (element: HTMLElement) => Math.max(0, Math.round((element.scrollTop / range(element)) * last));
  const moveBy = (rows: number) => setFirst(Math.max(0, Math.min(Math.min(first, last) + rows, last)));

  useLayoutEffect(() => {
    const element = ref.current;
    if (!element || rowAt(element) === Math.min(first, last)) return;
    element.scrollTop = (Math.min(first, last) / Math.max(last, 1)) * range(element);
    known.top = element.scrollTop;
  }, [first, last]);

  const onScroll = ({ currentTarget: element }: { currentTarget: HTMLElement }) => {
    if (element.scrollTop === known.top) return;
    known.top = element.scrollTop;
    setFirst(rowAt(element));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: visible, PageUp: -visible, End: count, Home: -count };
    const rows = steps[event.key as keyof typeof steps];
    if (!rows || last === 0 || event.altKey || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    // A button in a row that scrolls away would take the focus with it.
    ref.current?.focus({ preventScroll: true });
    moveBy(rows);
  };
  const onWheel = (event: WheelEvent) => {
    const isAtEnd = event.deltaY < 0 ? first === 0 : first >= last;
    const isVertical = Math.abs(event.deltaY) > Math.abs(event.deltaX) && !event.shiftKey && !event.ctrlKey;
    if (count <= MAX_SCROLLED_ROWS || isAtEnd || !isVertical) return;
    event.preventDefault();
    known.wheelPx += event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : ROW_PX);
    moveBy(Math.trunc(known.wheelPx / ROW_PX));
    known.wheelPx %= ROW_PX;
  };
  return { ref, onScroll, onKeyDown, onWheel };
}
