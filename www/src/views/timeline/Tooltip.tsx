import { useEffect, useState } from 'preact/hooks';
import type { Place } from '../../worker/bindings';
import { sliceText } from './address';
import { bandAt, sliceAt } from './hit';
import type { Timeline } from './model';
import { laneName, length, reading, sliceName } from './words';

/** The pointer must rest this long, so that moving it keeps the worker free for frames. */
const REST_MS = 120;
const DISTANCE_PX = 14;

/** Names what is under the pointer. */
export function Tooltip({ timeline }: { timeline: Timeline }) {
  const point = timeline.dragged.value ? null : timeline.pointer.value;
  const id = point && sliceAt(timeline, point.x, point.y);
  const key = id && sliceText(id);
  const [place, setPlace] = useState<Place | undefined>(undefined);
  useEffect(() => {
    if (!id || id.source === 'counter') return;
    // A failure shows when the slice is selected.
    const ask = () => timeline.engine.call('timeline_details', id).catch(() => null);
    const timer = setTimeout(async () => setPlace((await ask())?.place), REST_MS);
    return () => clearTimeout(timer);
  }, [key]);

  const lane = point && bandAt(timeline, point.y)?.lane;
  if (!point || !id || !lane) return null;
  const named = place && sliceText(place.id) === key && [length(place.end - place.start), sliceName(place)];
  const [figure, name] = id.source === 'counter' ? [reading(lane, id.row), laneName(lane)] : named || [];
  if (!figure) return null;
  const { width, height } = timeline.view.size.value;
  const across = point.x < width / 2 ? { left: point.x + DISTANCE_PX } : { right: width - point.x + DISTANCE_PX };
  const down = point.y < height / 2 ? { top: point.y + DISTANCE_PX } : { bottom: height - point.y + DISTANCE_PX };
  return (
    <div class="slice-tip ellipsis" role="tooltip" style={inPixels({ ...across, ...down })}>
      <strong>{figure}</strong> {name}
    </div>
  );
}

const inPixels = (sides: object) => Object.fromEntries(Object.entries(sides).map(([side, px]) => [side, `${px}px`]));
