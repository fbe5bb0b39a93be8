/** Plain names for the figures of findings and checks, which the JSON report knows by their keys. */

import { t } from '../../i18n';

/** Figures about the method rather than the job, and those that the finding already shows. */
const DETAILS = ['model_error_ratio', 'step_ratio', 'time_us', 'cost_us', 'graph_id', 'node_index', 'stage'];

export function isDetail(key: string): boolean {
  return DETAILS.includes(key) || !Object.hasOwn(names(), key);
}

/** A link from another version may have a figure that this one lacks. */
export function figureName(key: string): string {
  const all = names();
  return (Object.hasOwn(all, key) && all[key]) || key.replace(/_(us|bytes|gbps|ratio)$/, '').replaceAll('_', ' ');
}

/** Ratios that are factors; the others are shares. */
export const FACTORS = ['compute_ratio'];

function names(): Record<string, string> {
  return {
    bandwidth_ratio: t('Bandwidth against like links', '带宽相对同类链路'),
    blocks: t('Blocks', '块数'),
    bubble_ratio: t('Bubble', '空泡占比'),
    calls: t('Calls', '调用次数'),
    caused_wait_us: t('Waiting caused, summed over the other ranks', '造成的等待（其他 Rank 合计）'),
    collectives: t('Collectives', '通信算子数'),
    collectives_us: t('In collectives', '通信算子耗时'),
    compute_ratio: t('Heaviest ÷ lightest stage', '最重 ÷ 最轻 stage'),
    compute_us: t('More compute than its peers', '比同类 Rank 多出的计算'),
    contended_gbps: t('Under multiplications', '与矩阵乘并行时'),
    cost_us: t('Cost per step', '每 step 损失'),
    dimension: t('Size in the shapes', 'shape 中的维度'),
    dimension_us: t('More time in kernels of that size', '含该维度的算子多出'),
    excess_bytes: t('Excess memory', '多占用的显存'),
    excess_ratio: t('Excess', '超出比例'),
    excess_us: t('Slower than its peers by', '比同类 Rank 慢'),
    gaps_per_step: t('Gaps per step', '每 step 空隙数'),
    gbps: t('Bandwidth', '带宽'),
    graph_id: t('Graph', '图编号'),
    groups: t('Groups', '通信域数'),
    host_gap_us: t('More idle time than its peers', '比同类 Rank 多出的空闲'),
    interval_ratio: t('Gaps between buckets', '梯度桶之间的空隙'),
    kernel_time_ratio: t('Share of kernel time', '占算子耗时'),
    largest_block_ratio: t('Largest block', '最大内存块占比'),
    longest_call_us: t('Longest call', '最长的一次调用'),
    longest_stall_us: t('Longest stall', '最长卡顿'),
    mean_gap_us: t('Mean gap', '平均空隙'),
    micro_batches: t('Micro-batches', 'micro-batch 数'),
    misaligned_ratio: t('Misaligned', '未对齐占比'),
    model_error_ratio: t('Replay’s error against the record', '回放与实测的误差'),
    more_work_us: t('Of that, more work', '其中计算量更大'),
    moving_us: t('Data moves for at most', '数据传输至多'),
    node_index: t('Node', '节点编号'),
    peak_bytes: t('Peak', '峰值'),
    peer_gbps: t('Like links', '同类链路'),
    pure_comm_ratio: t('Exposed', '未掩盖占比'),
    receive_ratio: t('Between stages', 'stage 间通信占比'),
    runs_per_step: t('Calls per step', '每 step 调用次数'),
    slower_kernels_us: t('Of that, equal kernels slower', '其中相同算子更慢'),
    small_ratio: t('Small messages', '小包占比'),
    stage: t('Stage', 'Stage'),
    stage_spread_ratio: t('Furthest stage from the mean', 'stage 与均值的最大偏差'),
    stalls: t('Stalls', '卡顿次数'),
    step_ratio: t('Share of the step', '占 step 耗时'),
    time_us: t('Time per step', '每 step 耗时'),
    usual_gbps: t('Undisturbed', '无干扰时'),
  };
}
