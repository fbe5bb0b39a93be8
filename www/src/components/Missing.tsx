/** For each kind of data, the file that holds it and the capture setting that makes the profiler write it. */

import { t } from '../i18n';
import { job } from '../job/state';
import { href, toView } from '../route';
import { Empty } from './Empty';

const NPU = 'activities=[p.ProfilerActivity.CPU, p.ProfilerActivity.NPU],';
const LEVEL_1 = 'experimental_config=p._ExperimentalConfig(profiler_level=p.ProfilerLevel.Level1),';
const MEMORY = 'profile_memory=True,';
const SCHEDULE = 'schedule=p.schedule(wait=0, warmup=1, active=3, repeat=1),  # and prof.step() after each step';

const torch = (...lines: string[]) =>
  ['from torch_npu import profiler as p', 'p.profile(', '    ...,', ...lines.map((line) => `    ${line}`), ')'].join(
    '\n',
  );

const KINDS = {
  steps: () => ({
    name: t('Steps', 'Step'),
    files: 'step_trace_time.csv, kernel_details.csv',
    code: torch(NPU, SCHEDULE),
  }),
  kernels: () => ({
    name: t('Kernels', '计算算子'),
    files: 'kernel_details.csv, op_summary*.csv',
    code: torch(NPU, LEVEL_1),
  }),
  tasks: () => ({ name: t('Tasks', '设备任务'), files: 'task_time*.csv, trace_view.json', code: torch(NPU) }),
  host_calls: () => ({
    name: t('Host calls', 'Host 调用'),
    files: 'trace_view.json, ascend_pytorch_profiler*.db',
    code: torch(NPU),
  }),
  collectives: () => ({
    name: t('Collectives', '通信算子'),
    files: 'communication.json, kernel_details.csv',
    code: torch(NPU, LEVEL_1),
  }),
  comm_tasks: () => ({
    name: t('Comm. tasks', '通信任务'),
    files: 'trace_view.json, ascend_pytorch_profiler*.db',
    code: torch(NPU, LEVEL_1),
  }),
  links: () => ({
    name: t('Links', '链路'),
    files: 'communication_matrix.json, analysis.db',
    code: torch(NPU, LEVEL_1),
  }),
  packets: () => ({
    name: t('Message sizes', '包大小'),
    files: 'communication.json, analysis.db',
    code: torch(NPU, LEVEL_1),
  }),
  memory: () => ({ name: t('Memory', '内存曲线'), files: 'memory_record.csv, npu_mem*.csv', code: torch(MEMORY) }),
  allocations: () => ({ name: t('Allocations', '内存分配'), files: 'operator_memory.csv', code: torch(MEMORY) }),
  static_memory: () => ({
    name: t('Static memory', '静态图内存'),
    files: 'static_op_mem*.csv',
    code: `${t('# Written for static graphs only', '# 仅静态图会生成')}\nmindspore.profiler.profile(profile_memory=True, ...)`,
  }),
};

const CUDA = 'activities=[p.ProfilerActivity.CPU, p.ProfilerActivity.CUDA],';
const ON_GPU: Partial<Record<DataKind, string>> = {
  steps: SCHEDULE,
  kernels: CUDA,
  tasks: CUDA,
  host_calls: CUDA,
  collectives: CUDA,
  memory: MEMORY,
  allocations: MEMORY,
};

export type DataKind = keyof typeof KINDS;
/** The kinds whose source is recorded for each rank. */
export const DATA_KINDS = Object.keys(KINDS).filter((kind) => kind !== 'packets') as Exclude<DataKind, 'packets'>[];

export function kindName(kind: DataKind): string {
  return KINDS[kind]().name;
}

/** `rank` names the one that lacks the data, where others may have it. */
export function Missing({ kind, rank = null }: { kind: DataKind; rank?: number | null }) {
  const { name, files, code } = KINDS[kind]();
  const title =
    rank === null
      ? t(`${name}: none in this capture`, `此次采集没有“${name}”数据`)
      : t(`${name}: none for rank ${rank}`, `Rank ${rank} 没有“${name}”数据`);
  const input = job.value?.summary.overview.input;
  if (input === 'gpu-trace') return <MissingOnGpu title={title} kind={kind} />;
  if (input === 'snapshot' || input === 'op-results') return <MissingBesides title={title} input={input} />;
  return (
    <Empty title={title} code={code}>
      {t(
        `This comes from ${files.replace(', ', ' or ')}. If the capture has such a file, drop it with the rest; if not, capture again with:`,
        `该数据来自 ${files.replace(', ', ' 或 ')}。如果采集结果中有此文件，请一并拖入；否则请用以下设置重新采集：`,
      )}
    </Empty>
  );
}

function MissingOnGpu({ title, kind }: { title: string; kind: DataKind }) {
  const setting = ON_GPU[kind];
  if (!setting) {
    return <Empty title={title}>{t('A GPU trace does not record this.', 'GPU trace 不记录此类数据。')}</Empty>;
  }
  return (
    <Empty title={title} code={`from torch import profiler as p\np.profile(\n    ...,\n    ${setting}\n)`}>
      {t('If the job has any, this records it:', '如果任务中有此类数据，可用以下设置采集：')}
    </Empty>
  );
}

/** A snapshot and the results of `msprof op` are whole without a profile's data, and have one view each. */
function MissingBesides({ title, input }: { title: string; input: 'snapshot' | 'op-results' }) {
  const [what, view, name] =
    input === 'snapshot'
      ? [t('This is a memory snapshot.', '这是一份内存快照。'), 'memory', t('Open Memory', '打开“内存”')]
      : [
          t('These are results of msprof op.', '这是 msprof op 的结果。'),
          'operators',
          t('Open Operators', '打开“算子”'),
        ];
  return (
    <Empty title={title}>
      {what} <a href={href(toView(view))}>{name}</a>
    </Empty>
  );
}
