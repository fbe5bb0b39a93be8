/** What the timeline shows, kept in step with the address and the worker. */

import { batch, computed, effect, signal, untracked } from '@preact/signals';
import { navigate, numberParam, type Patch, rememberFor, route } from '../../route';
import type { Details, Failure, FrameRequest, RankLanes, RankOutline, SliceId } from '../../worker/bindings';
import type { Engine } from '../../worker/engine';
import { toFailure } from '../../worker/failure';
import { address, lanesText, laneText, ranksText, sliceText, spanText } from './address';
import type { LaneId, Span } from './calls';
import { Frame } from './frame';
import { findBand, layOut, OVERLAP, place, rowTop, visibleBands, visibleDepths } from './layout';
import { Viewport } from './viewport';

/** Browsers limit how often a page may change its address. */
const ADDRESS_DELAY_MS = 200;
/** Of the ranks that a finding names, so many are opened. */
const SIDE_BY_SIDE = 2;
/** The folded lanes of so few ranks would leave the screen empty, so the first is opened. */
const FEW_RANKS = 4;
const MAX_MARKS = 20;

export interface Range {
  span: Span;
  lanes: readonly LaneId[];
}

export class Timeline {
  readonly view: Viewport;
  readonly ranks: Map<number, RankOutline>;
  readonly lanes = signal(new Map<number, RankLanes>());
  readonly frame = signal<Frame | null>(null);
  readonly details = signal<Details | null>(null);
  readonly failure = signal<Failure | null>(null);
  /** The range under the pointer, until the button is released. */
  readonly dragged = signal<Range | null>(null);
  readonly pointer = signal<{ x: number; y: number } | null>(null);
  /** The number of answers that are awaited, frames aside. */
  readonly awaited = signal(0);

  readonly #first = computed(() => address.ranks.value.filter((rank) => this.ranks.has(rank)));
  readonly order = computed(() => [...new Set([...this.#first.value, ...this.ranks.keys()])]);
  readonly pinned = computed(() => address.pinned.value.filter(([rank]) => this.ranks.has(rank)));
  readonly open = computed(() => {
    const named = this.#first.value.slice(0, SIDE_BY_SIDE);
    const unasked = named.length === 0 && this.ranks.size <= FEW_RANKS ? this.order.value.slice(0, 1) : named;
    return address.open.value?.filter((rank) => this.ranks.has(rank)) ?? unasked;
  });
  readonly layout = computed(() => layOut(this.order.value, this.open.value, this.pinned.value, this.lanes.value));
  readonly bands = computed(() => visibleBands(this.layout.value, this.view.scroll.value, this.view.size.value.height));
  readonly range = computed<Range | null>(() => {
    const span = address.range.value;
    return this.dragged.value ?? (span && { span, lanes: address.rangeLanes.value });
  });
  readonly wanted = computed<FrameRequest>(() => {
    const [[from, to], { width, height }] = [this.view.span.value, this.view.size.value];
    const rows = this.bands.value.flatMap((band) =>
      visibleDepths(band, height).map((depth): FrameRequest['rows'][0] => [...band.id, depth]),
    );
    return { from, to, width, rows };
  });

  readonly #asked = new Map<number, Promise<unknown>>();
  /** Each arrow key goes on from where the one before it led. */
  #stepping: Promise<unknown> = Promise.resolve();
  #fetching = false;
  #stopped = false;

  constructor(
    readonly engine: Engine,
    extent: Span,
    ranks: RankOutline[],
  ) {
    this.view = new Viewport(extent);
    this.ranks = new Map(ranks.map((rank) => [rank.rank, rank]));
  }

  /** Returns how to stop. */
  start(): () => void {
    const follow = <T>(read: () => T, act: (value: T) => unknown) =>
      effect(() => {
        const value = read();
        if (route.peek().view === 'timeline') untracked(() => act(value));
      });
    const stops = [
      follow(
        () => [address.zoom.value, address.target.value] as const,
        ([zoom, target]) => (zoom ? this.view.show(zoom) : this.track(this.#goTo(target))),
      ),
      follow(
        () => [...this.open.value, ...this.pinned.value.filter(([, key]) => key !== OVERLAP.key).map(([rank]) => rank)],
        (ranks) => ranks.map((rank) => this.#fetchLanes(rank)),
      ),
      follow(
        () => address.slice.value,
        (id) => this.track(this.#fetchDetails(id)),
      ),
      follow(
        () => this.wanted.value,
        () => this.#fetchFrames(),
      ),
      effect(() => {
        const zoom = spanText(this.view.span.value);
        const isUntouched = !route.peek().zoom && zoom === spanText(this.view.whole);
        const timer = setTimeout(() => isUntouched || this.update({}), ADDRESS_DELAY_MS);
        return () => clearTimeout(timer);
      }),
    ];
    this.track(this.#restoreScroll(numberParam('top')));
    return () => {
      this.#stopped = true;
      if (route.peek().view !== 'timeline') rememberFor('timeline', this.#position());
      for (const stop of stops) stop();
    };
  }

  /** Back leaves the timeline, rather than undoing each click in it. */
  update(patch: Patch) {
    if (this.#stopped || route.peek().view !== 'timeline') return;
    navigate({ ...this.#position(), ...patch }, { replace: true });
  }

  #position(): Patch {
    return { zoom: spanText(this.view.span.peek()), top: Math.round(this.view.scroll.peek()) || null };
  }

  /** The lanes must be there before the box can scroll to them. */
  async #restoreScroll(top: number | null) {
    if (!top) return;
    await Promise.all(this.#asked.values());
    await laidOut();
    this.view.scroll.value = top;
  }

  /** Counts work as awaited, and shows why if it fails. */
  async track<T>(work: Promise<T>): Promise<T | undefined> {
    this.awaited.value++;
    try {
      return await work;
    } catch (thrown) {
      this.failure.value = toFailure(thrown);
      return undefined;
    } finally {
      this.awaited.value--;
    }
  }

  select(id: SliceId | null) {
    this.update({ pick: id && sliceText(id), range: null, lanes: null });
  }

  /** The very next slice of the selected one's row, even if it is too small to be drawn. */
  selectNeighbour(backward: boolean) {
    const step = async () => {
      const id = address.slice.value;
      const next = id && (await this.engine.call('timeline_neighbour', id, backward));
      if (!next) return;
      this.view.panTo([next.start, next.end]);
      this.select(next.id);
    };
    this.#stepping = this.track(this.#stepping.then(step));
  }

  selectRange({ span, lanes }: Range) {
    this.update({ pick: null, range: spanText(span), lanes: lanesText(lanes) });
  }

  /** Selects a slice, and opens, pans and scrolls until it can be seen. */
  jumpTo({ id, start, end }: { id: SliceId; start: number; end: number }) {
    batch(() => {
      this.view.reveal([start, end]);
      if (!this.open.value.includes(id.rank)) this.toggleRank(id.rank);
      this.select(id);
    });
  }

  toggleRank(rank: number) {
    this.update({ open: ranksText(toggled(this.open.value, rank, String)) });
  }

  togglePin(lane: LaneId) {
    this.update({ pin: lanesText(toggled(this.pinned.value, lane, laneText)) });
  }

  /** The selected slice's or range's. */
  get selectedSpan(): Span | null {
    const slice = this.details.value?.place;
    return slice ? [slice.start, slice.end] : (this.range.value?.span ?? null);
  }

  fit() {
    if (this.selectedSpan) this.view.fit(this.selectedSpan);
    else this.view.show(this.view.whole);
  }

  /** Marks the selection, or else the moment under the pointer; the second time, removes that mark. */
  toggleMark() {
    const time = this.view.timeAt(this.pointer.value?.x ?? this.view.size.value.width / 2);
    const marks = toggled(address.marks.value, this.selectedSpan ?? [time, time], spanText);
    this.update({ mark: marks.slice(-MAX_MARKS).map(spanText).join(',') });
  }

  #fetchLanes(rank: number) {
    const fetch = async () => {
      const lanes = await this.engine.call('timeline_lanes', rank);
      if (lanes) this.lanes.value = new Map(this.lanes.value).set(rank, lanes);
    };
    if (!this.#asked.has(rank)) this.#asked.set(rank, this.track(fetch()));
    return this.#asked.get(rank);
  }

  async #fetchDetails(id: SliceId | null) {
    const details = id && (await this.engine.call('timeline_details', id));
    await Promise.all(this.#asked.values());
    if (address.slice.value !== id) return;
    this.details.value = details;
    await laidOut();
    if (details) this.#scrollTo([details.place.id.rank, details.place.lane], details.place.depth);
  }

  /** One request is in flight at most, so input that outruns the worker costs nothing. */
  async #fetchFrames() {
    if (this.#fetching) return;
    this.#fetching = true;
    try {
      while (!this.#stopped && this.wanted.value.width > 0 && !this.isFresh) {
        const request = this.wanted.value;
        this.frame.value = new Frame(request, await this.engine.call('timeline_frame', request));
      }
    } catch (thrown) {
      this.failure.value = toFailure(thrown);
    }
    this.#fetching = false;
  }

  get isFresh(): boolean {
    return this.frame.value?.request === this.wanted.value && this.frame.value.complete;
  }

  #scrollTo(lane: LaneId, depth: number) {
    const [layout, { scroll, size }] = [this.layout.value, this.view];
    const band = findBand(layout, lane);
    if (!band || band.top < layout.stickyHeight) return;
    const top = rowTop(place(band, layout, scroll.value), depth);
    const isHidden = top + band.rowHeight <= layout.stickyHeight || top >= size.value.height;
    if (isHidden) scroll.value = Math.max(0, scroll.value + top - (layout.stickyHeight + size.value.height) / 2);
  }

  /** Shows what a finding or a table row points at: a slice if it names one, or else the range. */
  async #goTo(target: Span | null) {
    const [rank] = this.#first.value;
    if (!target || rank === undefined) return this.view.show(this.view.whole);
    const offset = this.ranks.get(rank)?.offset ?? 0;
    const span: Span = [target[0] - offset, target[1] - offset];
    this.view.fit(span);
    const [found] = await Promise.all([this.engine.call('timeline_locate', rank, ...target), this.#fetchLanes(rank)]);
    if (address.target.value !== target) return;
    // What explains a range is on the host, and a moment is one of memory.
    const isRange = !found && span[0] < span[1];
    const call = isRange ? await this.engine.call('timeline_closest_host_call', rank, ...target) : null;
    const own = this.lanes.value.get(rank)?.lanes ?? [];
    const memory = found || isRange ? undefined : own.find(({ kind }) => kind === 'allocated' || kind === 'reserved');
    const sides = this.#first.value.length > 1 || call || memory ? this.#first.value : [];
    const pins = sides.flatMap((side, index) => {
      const keys = found?.id.source === 'collective' && index < SIDE_BY_SIDE ? [found.lane] : [];
      return [OVERLAP.key, ...keys, ...(memory && index === 0 ? [memory.key] : [])].map((key): LaneId => [side, key]);
    });
    batch(() => {
      this.update({ pin: lanesText(pins) });
      if (found) this.select(found.id);
      else if (isRange) this.selectRange({ span, lanes: [OVERLAP, ...own].map(({ key }): LaneId => [rank, key]) });
      else this.update({ mark: spanText(span) });
    });
    await laidOut();
    if (call) this.#scrollTo([rank, call.lane], call.depth);
  }
}

/** Resolves when the page has been drawn with its latest state, and measured. */
function laidOut(): Promise<unknown> {
  return new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
}

/** The list with the item if it was without, and without if it was with. */
function toggled<T>(list: readonly T[], item: T, keyOf: (item: T) => string): T[] {
  const others = list.filter((other) => keyOf(other) !== keyOf(item));
  return others.length < list.length ? others : [...others, item];
}
