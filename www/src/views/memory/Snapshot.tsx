/** A memory snapshot: its curves, what is alive by source line and by call, and what grows. */

import type { ComponentChildren } from 'preact';
import { Banner } from '../../components/Banner';
import { BarList, type BarRow, plainRow } from '../../components/BarList';
import { Panel } from '../../components/Panel';
import { Select } from '../../components/Select';
import { Stats } from '../../components/Stats';
import { bytes, count } from '../../format';
import { say, t } from '../../i18n';
import { navigate, route } from '../../route';
import type { AliveMemory, FailedRequest, SnapshotView } from '../../worker/bindings';
import { CallTree } from './CallTree';
import { Curves } from './Curves';
import { withoutFolders } from './source';

const LISTED_LINES = 10;

const MOMENTS = {
  failure: () => t('At the failure', '申请失败时'),
  peak: () => t('At the peak', '峰值时'),
  end: () => t('When it was taken', '生成快照时'),
};

export function Snapshot({ snapshot, select }: { snapshot: SnapshotView; select: ComponentChildren }) {
  const { moments, failure, growth, peak, start_bytes } = snapshot;
  const alive = moments.find(({ moment }) => moment === route.value.moment) ?? moments[0];
  const title = t('Memory by allocator event', '内存随分配器事件的变化');
  return (
    <>
      <Banner tone={snapshot.has_fault ? 'warning' : 'info'} action={select}>
        {say(snapshot.verdict)}
      </Banner>
      <Stats
        items={[
          [t('Peak', '峰值'), peak && bytes(peak[1])],
          [t('Alive before the trace', '记录开始前已存活'), start_bytes === null ? null : bytes(start_bytes)],
          [t('Alive at the end', '结束时存活'), bytes(snapshot.end_bytes)],
          [t('Reserved at the end', '结束时预留'), bytes(snapshot.reserved_bytes)],
          [t('Largest free block', '最大空闲块'), bytes(snapshot.largest_free_bytes)],
          [t('Events', '事件数'), count(snapshot.events)],
        ]}
      />
      <div class="columns">
        {snapshot.events > 0 && (
          <Panel
            title={title}
            note={t('A snapshot has no times. Sizes are as requested.', '快照不含时间；大小按申请值统计。')}
          >
            <Curves
              label={title}
              curves={[
                { name: t('Allocated', '已分配'), points: snapshot.allocated },
                { name: t('Reserved', '已预留'), points: snapshot.reserved },
              ]}
              peak={peak}
              formatX={(event) => `#${count(event)}`}
            />
          </Panel>
        )}
        <div class="stack">
          {failure && <Failure failure={failure} />}
          {alive && <Lines alive={alive} moments={moments} />}
          {growth.length > 0 && (
            <Panel
              title={t('Growth by source line', '各代码行的增长')}
              note={t('From the first event to the last.', '从第一个事件到最后一个事件。')}
            >
              <BarList rows={growth.slice(0, LISTED_LINES).map(growthRow)} format={bytes} />
            </Panel>
          )}
        </div>
      </div>
      {alive && alive.calls.length > 0 && (
        <Panel
          title={`${t('Alive by call', '按调用栈的存活内存')} · ${MOMENTS[alive.moment]()}`}
          note={t(
            'Callers come first. Frames that only pass a call on are left out.',
            '调用方在前；仅转发调用的栈帧已省略。',
          )}
        >
          <CallTree key={alive.moment} calls={alive.calls} whole={alive.bytes} />
        </Panel>
      )}
    </>
  );
}

function lineRow(source: string | null, size: number, color = 'series-1'): BarRow {
  if (source === null)
    return plainRow(t('No stack (older blocks, backward pass)', '无调用栈（更早的块、反向传播）'), size, 'idle');
  return { ...plainRow(withoutFolders(source), size, color), hint: source };
}

function growthRow({ source, bytes: size, leak_passes }: SnapshotView['growth'][number]): BarRow {
  const row = lineRow(source, size, leak_passes ? 'series-6' : 'series-1');
  return leak_passes ? { ...row, label: row.label + t(' (leak)', '（泄漏）') } : row;
}

function Lines({ alive, moments }: { alive: AliveMemory; moments: AliveMemory[] }) {
  const rest = alive.lines.slice(LISTED_LINES).reduce((sum, [, size]) => sum + size, 0);
  const rows = alive.lines.slice(0, LISTED_LINES).map(([source, size]) => lineRow(source, size));
  if (rest > 0) rows.push(plainRow(t('Other lines', '其他代码行'), rest, 'idle'));
  return (
    <Panel
      title={t('Alive by source line', '按代码行的存活内存')}
      actions={
        <Select
          label={t('Moment', '时刻')}
          value={alive.moment}
          choices={moments.map(({ moment }) => [moment, MOMENTS[moment]()])}
          onChange={(moment) => navigate({ moment })}
        />
      }
    >
      {rows.length > 0 ? (
        <BarList rows={rows} whole={alive.bytes} format={bytes} />
      ) : (
        <p class="muted">{t('No tensor is alive.', '没有存活的张量。')}</p>
      )}
    </Panel>
  );
}

function Failure({ failure }: { failure: FailedRequest }) {
  const rows = [
    plainRow(t('Requested', '申请大小'), failure.request_bytes, 'series-6'),
    plainRow(t('Largest free block', '最大空闲块'), failure.largest_free_bytes, 'series-1'),
    plainRow(t('Free in the pool', '池内空闲总量'), failure.pool_free_bytes, 'series-5'),
  ];
  if (failure.device_free_bytes !== null)
    rows.push(plainRow(t('Free on the device', '设备剩余'), failure.device_free_bytes, 'series-5'));
  const event = count(failure.event);
  return (
    <Panel title={t('The request that failed', '失败的申请')} note={t(`Event #${event}.`, `第 ${event} 个事件。`)}>
      <BarList rows={rows} format={bytes} />
    </Panel>
  );
}
