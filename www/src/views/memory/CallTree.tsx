import { useState } from 'preact/hooks';
import { StackedBar } from '../../components/StackedBar';
import { bytes, percent } from '../../format';
import type { CallNode } from '../../worker/bindings';
import { withoutFolders } from './source';
import './memory.css';

/** A call starts open if it holds this share and leads on to a source line. */
const MIN_OPEN_SHARE = 0.05;

function openAtFirst(calls: CallNode[], whole: number): Set<number> {
  const [open, callers] = [new Set<number>(), [] as number[]];
  calls.forEach((call, index) => {
    callers.length = call.depth;
    if (call.is_source && call.bytes >= MIN_OPEN_SHARE * whole) for (const caller of callers) open.add(caller);
    callers.push(index);
  });
  return open;
}

export function CallTree({ calls, whole }: { calls: CallNode[]; whole: number }) {
  const [open, setOpen] = useState(() => openAtFirst(calls, whole));
  const toggle = (index: number) => {
    const next = new Set(open);
    if (!next.delete(index)) next.add(index);
    setOpen(next);
  };
  let hiddenBelow = Number.POSITIVE_INFINITY;
  const shown = [...calls.entries()].filter(([index, { depth }]) => {
    if (depth > hiddenBelow) return false;
    hiddenBelow = open.has(index) ? Number.POSITIVE_INFINITY : depth;
    return true;
  });
  return (
    <ul class="bar-list call-tree">
      {shown.map(([index, { frame, depth, bytes: size, is_source }]) => {
        const [label, hasCallees] = [withoutFolders(frame), (calls[index + 1]?.depth ?? 0) > depth];
        return (
          <li key={index}>
            <span class="ellipsis" title={frame} style={{ paddingLeft: `${depth * 14}px` }}>
              {hasCallees ? (
                <button type="button" class="inline" aria-expanded={open.has(index)} onClick={() => toggle(index)}>
                  {label}
                </button>
              ) : (
                <span class="leaf">{label}</span>
              )}
            </span>
            <StackedBar
              segments={[{ label, value: size, color: is_source ? 'series-1' : 'series-5' }]}
              scale={whole}
              format={bytes}
            />
            <span class="numeric">{bytes(size)}</span>
            <span class="numeric muted">{percent(size / whole)}</span>
          </li>
        );
      })}
    </ul>
  );
}
