import type { ComponentChildren } from 'preact';
import { Panel } from '../../components/Panel';
import { durationColumn } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { bytes, figure } from '../../format';
import { t } from '../../i18n';
import { cellWord, fieldLabel } from '../../words';
import type { Details, Peer, Place } from '../../worker/bindings';
import { sliceText } from './address';
import type { Timeline } from './model';
import { length, moment, sliceName, sourceName } from './words';

/** Columns that hold a number which names something, and so is written without separators. */
const NAMING_COLUMNS = /^(step|stream|task|aicpu_task|thread|context|plane|peer)$|_(id|rank|device)$/;

/** Without the unit, which the value has. */
const fieldName = (name: string) =>
  fieldLabel(name) ?? name.replace(/_us$/, '').replace(/_ms$/, '_time').replace(/_mb$/, '_size');

function fieldText(name: string, value: number | string): string {
  if (value === 'true' || value === 'false') return t(value, value === 'true' ? '是' : '否');
  if (typeof value === 'string' || NAMING_COLUMNS.test(name)) return cellWord(name, String(value));
  if (name === 'bytes') return bytes(value);
  if (name.endsWith('_mb')) return bytes(value * 1e6);
  return name.endsWith('_ms') ? length(value * 1e6) : figure(name, value);
}

export function SliceDetails({ timeline, details }: { timeline: Timeline; details: Details }) {
  const { place, fields, stack, launched_by, launched, peers } = details;
  const facts = [
    [t('Start', '开始'), moment(place.start)],
    [t('Duration', '耗时'), length(place.end - place.start)],
    ...fields.map(([name, value]) => [fieldName(name), fieldText(name, value)]),
  ];
  const links = (places: Place[]) => (
    <ul>
      {places.map((other) => (
        <li key={sliceText(other.id)} class="ellipsis">
          <button type="button" class="inline" onClick={() => timeline.jumpTo(other)}>
            {sliceName(other)}
          </button>{' '}
          <span class="muted">{distance(other.start - place.start)}</span>
        </li>
      ))}
    </ul>
  );
  return (
    <Panel title={sliceName(place)} note={`${sourceName(place.id.source)} · Rank ${place.id.rank}`}>
      <div class="slice-parts">
        <dl class="facts facts-wide">
          {facts.map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
        <div class="stack">
          {peers.length > 1 && (
            <Section title={t('The same collective on each rank', '各 Rank 上的同一通信算子')}>
              <Peers timeline={timeline} peers={peers} />
            </Section>
          )}
          {launched_by.length > 0 && <Section title={t('Launched by', '下发自')}>{links(launched_by)}</Section>}
          {launched.length > 0 && <Section title={t('Launches', '下发的任务')}>{links(launched)}</Section>}
          {stack.length > 0 && (
            <Section title={t('Call stack, innermost first', '调用栈（由内向外）')}>
              <pre class="code">{stack.join('\n')}</pre>
            </Section>
          )}
        </div>
      </div>
    </Panel>
  );
}

function distance(ns: number): string {
  const time = length(Math.abs(ns));
  return ns < 0 ? t(`${time} earlier`, `早 ${time}`) : t(`${time} later`, `晚 ${time}`);
}

function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="slice-section">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

function Peers({ timeline, peers }: { timeline: Timeline; peers: Peer[] }) {
  const first = peers.reduce((earliest, peer) => Math.min(earliest, peer.start), Number.POSITIVE_INFINITY);
  const columns: ListColumn<Peer>[] = [
    {
      header: 'Rank',
      grow: true,
      width: 160,
      value: (peer) => peer.id.rank,
      render: (peer) => (
        <>
          <button type="button" class="inline" onClick={() => timeline.jumpTo(peer)}>
            Rank {peer.id.rank}
          </button>{' '}
          {peer.is_last && <span class="tag tag-medium">{t('last', '最晚到达')}</span>}
        </>
      ),
    },
    durationColumn(t('Arrives after', '到达延迟'), (peer) => (peer.start - first) / 1e3),
    durationColumn(t('Waiting', '等待'), (peer) => peer.wait && peer.wait / 1e3),
    durationColumn(t('Duration', '耗时'), (peer) => (peer.end - peer.start) / 1e3),
  ];
  const rows = peers.toSorted((left, right) => right.start - left.start);
  return <ListTable id="peers" label={t('Peers', '对端')} columns={columns} rows={rows} visible={6} />;
}
