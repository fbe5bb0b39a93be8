import { BarList, plainRow } from '../../components/BarList';
import { Empty } from '../../components/Empty';
import { Loaded } from '../../components/Loaded';
import { Missing } from '../../components/Missing';
import { Panel } from '../../components/Panel';
import { RankSelect } from '../../components/Scope';
import { Stats } from '../../components/Stats';
import { StepScopeBar } from '../../components/StepScopeBar';
import { amount, count, duration, percent } from '../../format';
import { say, t } from '../../i18n';
import { rankIds, selectedRank } from '../../job/scope';
import { openJob } from '../../job/state';
import { useCall } from '../../job/useCall';
import type { ModelView as Model } from '../../worker/bindings';
import { Layers } from './Layers';
import { MfuWaterfall } from './MfuWaterfall';
import { PhaseTree } from './PhaseTree';
import { StepStrip } from './StepStrip';
import './model.css';

export default function ModelView() {
  const rank = selectedRank();
  return (
    <Loaded answer={useCall('model', rank)}>
      {(view) => (view ? <OneRank view={view} /> : <NoModel rank={rank} />)}
    </Loaded>
  );
}

function NoModel({ rank }: { rank: number | null }) {
  const isOldBundle = rank === null && openJob().summary.overview.kernels > 0;
  return (
    <Panel title={t('Model', '模型')} actions={<RankSelect />}>
      {isOldBundle ? (
        <Empty title={t('This bundle holds no structure', '此数据包不含模型结构')}>
          {t(
            'It was made by an earlier release, and without kernels. Pack the capture again, or drop the capture itself.',
            '它由旧版本生成且不含算子明细。请重新打包，或直接拖入采集数据。',
          )}
        </Empty>
      ) : (
        <Missing kind="kernels" rank={rank} />
      )}
    </Panel>
  );
}

function OneRank({ view }: { view: Model }) {
  const { step_us, tokens, graph_ratio, layer_stack: stack, utilisation } = view;
  return (
    <>
      <StepScopeBar />
      <Stats
        items={[
          ['Rank', rankIds().length > 1 ? `${view.rank}` : null],
          [t('Step', 'Step 耗时'), step_us === null ? null : duration(step_us)],
          ['MFU', utilisation && percent(utilisation.mfu_ratio)],
          [t('Layers', '层数'), stack && count(stack.layers)],
          ['Micro-batches', stack && stack.micro_batches > 1 ? count(stack.micro_batches) : null],
          [t('Tokens a step', '每 step token 数'), tokens === null ? null : amount(tokens)],
          [t('Replayed from a graph', '图回放占比'), graph_ratio ? percent(graph_ratio) : null],
        ]}
      />
      <StepStrip view={view} />
      <div class="columns">
        <Categories view={view} />
        <MfuWaterfall view={view} />
      </div>
      <Layers view={view} />
      <PhaseTree view={view} />
    </>
  );
}

function Categories({ view: { categories } }: { view: Model }) {
  const rows = categories.map(({ label, calls, time_us }) => ({
    ...plainRow(say(label), time_us, 'compute'),
    hint: t(`${say(label)}: ${amount(calls)} kernels a step`, `${say(label)}：每个 step ${amount(calls)} 个算子`),
  }));
  return (
    <Panel
      title={t('Kernel time by category', '按类别的算子耗时')}
      note={t(
        'Per step. An unfused sequence counts as what it computes.',
        '每个 step。未融合的算子序列按其计算内容归类。',
      )}
    >
      <BarList rows={rows} whole={categories.reduce((sum, row) => sum + row.time_us, 0)} />
    </Panel>
  );
}
