/** A table that draws only the rows in view. */

import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import './table.css';

const ROW_PX = 28;
const SCROLLBAR_PX = 16;
/** Browsers cap an element's height, so beyond this a pixel of scrolling stands for more rows. */
const MOST_SCROLLED_ROWS = 250_000;

export interface GridColumn {
  header: ComponentChildren;
  /** Shown when the pointer rests on the header. */
  hint?: string;
  numeric?: boolean;
  /** In pixels; the least width for a column that grows. */
  width: number;
  grow?: boolean;
  sortable?: boolean;
}

export interface Sort {
  column: number;
  descending: boolean;
}

interface Props {
  label: string;
  columns: GridColumn[];
  count: number;
  /** The rows in view are `visible` from `first`. */
  first: number;
  visible: number;
  onScroll(first: number): void;
  cells(row: number): ComponentChildren[];
  sort?: Sort | null;
  onSort?(sort: Sort | null): void;
  busy?: boolean;
}

export function Grid({ label, columns, count, first, visible, onScroll, cells, sort, onSort, busy }: Props) {
  const hidden = Math.max(count - visible, 0);
  const top = Math.min(first, hidden);
  const rows = Array.from({ length: Math.min(count, visible) }, (_, index) => top + index);
  const width = columns.reduce((sum, column) => sum + column.width, 0);
  const grows = columns.some((column) => column.grow);
  const scrolled = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement) =>
    onScroll(Math.max(0, Math.round((scrollTop / Math.max(scrollHeight - clientHeight, 1)) * hidden)));
  const fullHeight = (Math.min(count, MOST_SCROLLED_ROWS) + 1) * ROW_PX;
  const scroller = useRef<HTMLElement>(null);
  // When the owner goes back to the top, as after sorting, the scrollbar follows.
  useLayoutEffect(() => {
    if (first === 0) scroller.current?.scrollTo({ top: 0 });
  }, [first]);
  return (
    <section
      ref={scroller}
      class="grid"
      aria-label={label}
      aria-busy={busy}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
      tabIndex={0}
      style={{ height: hidden > 0 ? `${(visible + 1) * ROW_PX + SCROLLBAR_PX}px` : 'auto' }}
      onScroll={(event) => scrolled(event.currentTarget)}
    >
      <div style={{ height: hidden > 0 ? `${fullHeight + SCROLLBAR_PX}px` : 'auto' }}>
        <table aria-rowcount={count + 1} style={{ minWidth: `${width}px` }}>
          <thead>
            <tr aria-rowindex={1}>
              {columns.map((column, index) => (
                <Header key={index} column={column} index={index} sort={sort} onSort={onSort} />
              ))}
              {!grows && <td class="filler" />}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={row} aria-rowindex={row + 2}>
                {cells(row).map((cell, index) => (
                  <td key={index} class={columns[index]?.numeric ? 'numeric' : undefined} onMouseEnter={titleIfCut}>
                    {cell}
                  </td>
                ))}
                {!grows && <td class="filler" />}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}

function titleIfCut({ currentTarget: cell }: { currentTarget: HTMLElement }) {
  cell.title = cell.scrollWidth > cell.clientWidth ? cell.textContent : '';
}

function Header({
  column,
  index,
  sort,
  onSort,
}: { column: GridColumn; index: number } & Pick<Props, 'sort' | 'onSort'>) {
  const own = sort?.column === index ? sort : null;
  // Numbers start with the largest and text with A; the third click restores the original order.
  const firstDescending = column.numeric ?? false;
  const reversed = own?.descending === firstDescending ? { column: index, descending: !firstDescending } : null;
  const next = own ? reversed : { column: index, descending: firstDescending };
  return (
    <th
      scope="col"
      class={column.numeric ? 'numeric' : undefined}
      title={column.hint}
      aria-sort={own ? (own.descending ? 'descending' : 'ascending') : undefined}
      style={{ width: column.grow ? 'auto' : `${column.width}px` }}
    >
      {onSort && column.sortable !== false ? (
        <button type="button" onClick={() => onSort(next)}>
          {column.header}
        </button>
      ) : (
        column.header
      )}
    </th>
  );
}
