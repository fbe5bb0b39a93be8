/** A table that draws only the rows in view. */

import type { ComponentChildren } from 'preact';
import type { Sort } from '../../worker/bindings';
import type { TableState } from './arrangement';
import { MAX_SCROLLED_ROWS, ROW_PX, useRowScrolling } from './scrolling';
import './table.css';

const SCROLLBAR_PX = 16;

export interface GridColumn {
  header: ComponentChildren;
  /** Shown when the pointer rests on the header. */
  hint?: string;
  numeric?: boolean;
  /** In pixels; the least width for a column that grows. */
  width: number;
  grow?: boolean;
}

interface Props {
  label: string;
  columns: GridColumn[];
  /** A first column that holds no data. */
  lead?: GridColumn & { cell(row: number): ComponentChildren };
  count: number;
  /** How many rows are in view. */
  visible: number;
  cells(row: number): ComponentChildren[];
  state: TableState;
  busy?: boolean;
}

export function Grid({ label, columns, lead, count, visible, cells, state, busy }: Props) {
  const hidden = Math.max(count - visible, 0);
  const top = Math.min(state.first, hidden);
  const rows = Array.from({ length: Math.min(count, visible) }, (_, index) => top + index);
  const width = columns.reduce((sum, column) => sum + column.width, lead?.width ?? 0);
  const grows = columns.some((column) => column.grow);
  const fullHeight = (Math.min(count, MAX_SCROLLED_ROWS) + 1) * ROW_PX;
  const scrolling = useRowScrolling({ count, visible, first: state.first, setFirst: state.setFirst });
  return (
    <section
      {...scrolling}
      class="grid"
      aria-label={label}
      aria-busy={busy}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
      tabIndex={0}
      style={{ height: hidden > 0 ? `${(visible + 1) * ROW_PX + SCROLLBAR_PX}px` : 'auto' }}
    >
      <div style={{ height: hidden > 0 ? `${fullHeight + SCROLLBAR_PX}px` : 'auto' }}>
        <table aria-rowcount={count + 1} style={{ minWidth: `${width}px` }}>
          <thead>
            <tr aria-rowindex={1}>
              {lead && (
                <th scope="col" style={{ width: `${lead.width}px` }}>
                  {lead.header}
                </th>
              )}
              {columns.map((column, index) => (
                <Header key={index} column={column} index={index} state={state} />
              ))}
              {!grows && <td class="filler" />}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={row} aria-rowindex={row + 2}>
                {lead && <td>{lead.cell(row)}</td>}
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

function Header({ column, index, state: { sort, setSort } }: { column: GridColumn; index: number; state: TableState }) {
  const own = sort?.column === index ? sort : null;
  // Numbers start with the largest and text with A; the third click restores the original order.
  const firstDescending = column.numeric ?? false;
  const reversed = own?.descending === firstDescending ? { column: index, descending: !firstDescending } : null;
  const next: Sort | null = own ? reversed : { column: index, descending: firstDescending };
  return (
    <th
      scope="col"
      class={column.numeric ? 'numeric' : undefined}
      title={column.hint || undefined}
      aria-sort={own ? (own.descending ? 'descending' : 'ascending') : undefined}
      style={{ width: column.grow ? 'auto' : `${column.width}px` }}
    >
      <button type="button" onClick={() => setSort(next)}>
        {column.header}
      </button>
    </th>
  );
}
