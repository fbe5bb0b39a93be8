import { useEffect, useRef, useState } from 'preact/hooks';
import { count, rankList } from '../../format';
import { t } from '../../i18n';
import type { Match } from '../../worker/bindings';
import { address, sliceText } from './address';
import { Help } from './Help';
import { listenToKeys, ZOOM_STEP } from './input';
import type { Timeline } from './model';
import { length, searchedName } from './words';

export function Controls({ timeline }: { timeline: Timeline }) {
  const { view } = timeline;
  const [bar, help] = [useRef<HTMLDivElement>(null), useRef<HTMLDialogElement>(null)];
  const showHelp = () => help.current?.showModal();
  useEffect(() => {
    const listeners = new AbortController();
    listenToKeys(
      timeline,
      { '?': showHelp, '/': () => bar.current?.querySelector('input')?.select() },
      listeners.signal,
    );
    return () => listeners.abort();
  }, [timeline]);

  const buttons: [text: string, label: string, key: string, act: () => void][] = [
    ['−', t('Zoom out', '缩小'), 'S', () => view.zoom(ZOOM_STEP ** 2)],
    ['+', t('Zoom in', '放大'), 'W', () => view.zoom(ZOOM_STEP ** -2)],
    [t('Fit', '适应'), t('Fit the selection', '适应选中内容'), 'F', () => timeline.fit()],
    [t('All', '全部'), t('Show all', '显示全部'), '0', () => view.show(view.whole)],
    [t('Mark', '标记'), t('Mark the selection', '标记选中内容'), 'M', () => timeline.toggleMark()],
    ['?', t('Keys', '快捷键'), '?', showHelp],
  ];
  return (
    <div class="toolbar" ref={bar}>
      <Search timeline={timeline} />
      <div class="actions">
        {address.marks.value.length > 0 && (
          <button type="button" class="quiet" onClick={() => timeline.update({ mark: null })}>
            {t('Clear marks', '清除标记')}
          </button>
        )}
        <ShownLength timeline={timeline} />
        {buttons.map(([text, label, key, act]) => (
          <button key={key} type="button" aria-label={label} title={`${label} (${key})`} onClick={act}>
            {text}
          </button>
        ))}
      </div>
      <Help dialog={help} />
    </div>
  );
}

function ShownLength({ timeline }: { timeline: Timeline }) {
  const shown = length(timeline.view.length);
  return <span class="muted">{t(`${shown} shown`, `显示 ${shown}`)}</span>;
}

function Search({ timeline }: { timeline: Timeline }) {
  const text = address.search.value;
  const [result, setResult] = useState<{ text: string; ranks: number[]; match: Match | null } | null>(null);
  const go = async (backward: boolean) => {
    if (!text.trim()) return;
    const { open, order, details, view, engine } = timeline;
    const ranks = open.value.length > 0 ? open.value.toSorted((left, right) => left - right) : order.value.slice(0, 1);
    // The details of the last match may still be on their way.
    const picked = address.slice.value && sliceText(address.slice.value);
    const from = [result?.match?.place, details.value?.place].find((place) => place && sliceText(place.id) === picked);
    const time = from?.start ?? view.span.value[backward ? 1 : 0];
    const search = { text: searchedName(text.trim()), time, slice: from?.id ?? null, backward };
    const match = await timeline.track(engine.call('timeline_search', ranks, search));
    if (match === undefined) return;
    setResult({ text, ranks, match });
    if (match) timeline.jumpTo(match.place);
  };
  return (
    <>
      <input
        type="search"
        aria-label={t('Search slices', '搜索切片')}
        placeholder={t('Search names, then Enter', '按名称搜索，回车查找')}
        value={text}
        onInput={(event) => timeline.update({ filter: event.currentTarget.value })}
        onKeyDown={(event) => event.key === 'Enter' && !event.isComposing && go(event.shiftKey)}
      />
      <button type="button" disabled={!text.trim()} onClick={() => go(true)}>
        {t('Previous', '上一个')}
      </button>
      <button type="button" disabled={!text.trim()} onClick={() => go(false)}>
        {t('Next', '下一个')}
      </button>
      <span class="muted search-result" role="status">
        {result?.text === text && describe(result.match, result.ranks)}
      </span>
    </>
  );
}

function describe(match: Match | null, ranks: number[]): string {
  const [list, plural] = [rankList(ranks), ranks.length > 1 ? 's' : ''];
  if (!match) return t(`No match in rank${plural} ${list}`, `Rank ${list} 中没有匹配项`);
  const [position, total] = [count(match.position), count(match.total)];
  return t(`${position} of ${total} in rank${plural} ${list}`, `Rank ${list}：第 ${position} 个，共 ${total} 个`);
}
