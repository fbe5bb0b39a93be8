import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Panel } from '../../components/Panel';
import { countColumn, durationColumn, filled } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { bandwidth, count, rankList } from '../../format';
import { t } from '../../i18n';
import { changeHints, MAX_RANKS, roleName } from '../../job/cluster';
import { useCall } from '../../job/useCall';
import type { GroupTotal } from '../../worker/bindings';

export function Groups({ groups }: { groups: GroupTotal[] }) {
  const stated = useCall('hints').data?.group_sizes ?? {};
  // A box stays, and keeps the focus, while the size that it has just made complete is on its way back.
  const [touched, setTouched] = useState<string[]>([]);
  // A stated size can change roles and times. Rows keep their places, or the box would move from under the cursor.
  const [places] = useState(new Map<string, number>());
  if (groups.length === 0) return null;
  const title = t('Groups', '通信域');
  const editable = (group: GroupTotal) => !group.complete || group.id in stated || touched.includes(group.id);
  const columns: ListColumn<GroupTotal>[] = [
    {
      header: t('Role', '角色'),
      value: (group) => roleName(group.role) + (group.role_inferred ? t(' (inferred)', '（推断）') : ''),
    },
    { header: t('Ranks', '成员 Rank'), value: (group) => rankList(group.ranks), grow: true, width: 120 },
    {
      header: t('Size', '大小'),
      name: 'size',
      value: (group) => group.size,
      format: count,
      render: (group) =>
        editable(group) ? (
          <SizeInput key={group.id} group={group} onState={() => setTouched([...touched, group.id])} />
        ) : (
          group.size
        ),
      width: 84,
    },
    { header: t('Captured', '已采集'), value: (group) => group.captured },
    countColumn(t('Calls', '调用次数'), (group) => group.collectives),
    durationColumn(t('Total', '总耗时'), (group) => group.time.total_us),
    durationColumn(
      t('Exposed', '未掩盖'),
      (group) => group.time.exposed_us,
      t('With no kernel running.', '没有计算算子同时运行的部分。'),
    ),
    durationColumn(t('Waiting', '等待'), (group) => group.time.wait_us),
    durationColumn(t('Transfer', '传输'), (group) => group.time.transfer_us),
    { header: t('Bus bandwidth', '总线带宽'), value: (group) => group.bus_gbps, format: bandwidth, unit: 'GB/s' },
    { header: 'ID', value: (group) => group.id, render: (group) => <span class="muted">{group.id}</span> },
  ];
  const incomplete = t(
    ' Waiting is told from transfer only where all members were captured. If a size is unknown or wrong, type it in.',
    '只有采集了全部成员的通信域才能区分等待与传输。如果大小未知或有误，可直接填写。',
  );
  const note = t('Per member and step.', '每个成员、每个 step 的平均值。') + (groups.some(editable) ? incomplete : '');
  for (const { id } of groups.toSorted((left, right) => right.time.exposed_us - left.time.exposed_us)) {
    if (!places.has(id)) places.set(id, places.size);
  }
  const rows = groups.toSorted((left, right) => (places.get(left.id) ?? 0) - (places.get(right.id) ?? 0));
  return (
    <Panel title={title} note={note}>
      <ListTable
        label={title}
        file="groups"
        columns={columns.filter((column) => column.name === 'size' || filled([column], rows).length > 0)}
        rows={rows}
        visible={6}
      />
    </Panel>
  );
}

/** Emptying it takes the statement back. */
function SizeInput({ group, onState }: { group: GroupTotal; onState(): void }) {
  const box = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (box.current) box.current.value = `${group.size ?? ''}`;
  }, [group.size]);
  const state = (input: HTMLInputElement) => {
    if (!input.reportValidity()) return;
    const size = input.valueAsNumber;
    onState();
    changeHints((hints) => {
      const { [group.id]: _, ...others } = hints.group_sizes;
      return { ...hints, group_sizes: size ? { ...others, [group.id]: size } : others };
    });
  };
  return (
    <input
      ref={box}
      type="number"
      min={group.captured}
      max={MAX_RANKS}
      placeholder="?"
      aria-label={t(`Size of group ${group.id}`, `通信域 ${group.id} 的大小`)}
      onChange={(event) => state(event.currentTarget)}
    />
  );
}
