import { BarList } from '../../components/BarList';
import { Panel } from '../../components/Panel';
import { Legend } from '../../components/StackedBar';
import { timeKinds } from '../../components/timeKinds';
import { t } from '../../i18n';
import { roleName } from '../../job/cluster';
import { openJob } from '../../job/state';
import type { CommTime, DimensionTotal } from '../../worker/bindings';

export function Dimensions({ dimensions }: { dimensions: DimensionTotal[] }) {
  if (dimensions.length === 0) return null;
  const { transfer, waiting, unsplit } = timeKinds();
  const parts = [
    { ...transfer, us: (time: CommTime) => time.exposed_transfer_us ?? 0 },
    { ...waiting, us: (time: CommTime) => time.exposed_wait_us ?? 0 },
    { ...unsplit, us: (time: CommTime) => (time.exposed_wait_us === null ? time.exposed_us : 0) },
  ].filter((part) => dimensions.some(({ time }) => part.us(time) > 0));
  const rows = dimensions
    .toSorted((left, right) => right.time.exposed_us - left.time.exposed_us)
    .map(({ role, time }) => ({
      label: roleName(role),
      segments: parts.map((part) => ({ ...part, value: part.us(time) })),
    }));
  return (
    <Panel
      title={t('Cost per dimension', '各并行维度的开销')}
      note={t(
        'Communication that no compute hides, per rank and step.',
        '未被计算掩盖的通信，每个 Rank、每个 step 的平均值。',
      )}
    >
      <BarList rows={rows} whole={openJob().summary.report.step_us} />
      <Legend parts={parts} />
    </Panel>
  );
}
