/** Names, colours and times as the timeline writes them. */

import type { Part } from '../../components/StackedBar';
import { timeKinds } from '../../components/timeKinds';
import { bytes, count, duration } from '../../format';
import { t } from '../../i18n';
import { cellWord, cellWords } from '../../words';
import type { LaneInfo, Place, Shade, Source } from '../../worker/bindings';

export function shadeParts(): Record<Shade, Part> {
  const kinds = timeKinds();
  return {
    ...kinds,
    unsplit: { ...kinds.unsplit, label: t('Communication', '通信') },
    framework: { label: t('Framework', '框架'), color: 'framework' },
    runtime: { label: 'CANN', color: 'runtime' },
    other: { label: t('Other', '其他'), color: 'other' },
  };
}

export function laneName({ kind, name }: LaneInfo): string {
  const kinds = {
    overlap: t('Overlap', '重叠分析'),
    steps: t('Steps', 'Step'),
    phases: t('Phases', '阶段'),
    layers: t('Layers', '层'),
    stream: 'Stream',
    control_stream: 'Stream',
    group: t('Group', '通信域'),
    graph_comm: t('Comm. of graph', '图内通信'),
    dpu: 'DPU Stream',
    allocated: t('Allocated', '已分配'),
    reserved: t('Reserved', '已预留'),
    frequency: t('AI Core clock', 'AI Core 频率'),
    thread: t('Host thread', 'Host 线程'),
    plane: 'Plane',
  };
  return `${kinds[kind]} ${name}`.trim();
}

export function sourceName(source: Source): string {
  return {
    kernel: t('Kernel', '计算算子'),
    task: t('Task', '设备任务'),
    collective: t('Collective', '通信算子'),
    comm_task: t('Comm. task', '通信任务'),
    host_call: t('Host call', 'Host 调用'),
    dpu_task: t('DPU kernel', 'DPU 算子'),
    dpu_hccl_task: t('DPU comm. task', 'DPU 通信任务'),
    graph_comm: t('Collective', '通信算子'),
    step: 'Step',
    phase: t('Phase', '阶段'),
    layer: t('Layer', '层'),
    overlap: t('Overlap', '重叠分析'),
    counter: t('Counter', '计数器'),
  }[source];
}

/** The names of phases and layers are ours, and come in English. */
export function labelOf(name: string, source: Source): string {
  if (source === 'layer') return t(name, name.replace(/^Layer (\d+)/, '第 $1 层'));
  return source === 'phase' ? cellWord('phase', name) : name;
}

/** The name under which the worker knows what the reader searches for. */
export function searchedName(text: string): string {
  const phase = Object.entries(cellWords('phase')).find(([, label]) => label === text);
  return phase?.[0] ?? text.replace(/^第\s*(\d+)\s*层$/, 'Layer $1');
}

export function sliceName({ name, shade, id }: Place): string {
  return labelOf(name, id.source) || (id.source === 'overlap' ? shadeParts()[shade].label : sourceName(id.source));
}

export function reading({ kind }: LaneInfo, value: number): string {
  return kind === 'frequency' ? `${count(value)} MHz` : bytes(value * 1e3);
}

export const length = (ns: number) => duration(ns / 1e3);

/** A moment, with the digits that tell it from one `step` away, in the unit that suits `size`. */
export function moment(ns: number, step = 1, size = Math.abs(ns)): string {
  const [scale, unit] = size >= 1e9 ? [1e9, 's'] : size >= 1e6 ? [1e6, 'ms'] : [1e3, 'µs'];
  const decimals = Math.max(0, Math.ceil(Math.log10(scale / Math.max(step, 1)) - 1e-9));
  return `${(ns / scale).toFixed(decimals)} ${unit}`;
}
