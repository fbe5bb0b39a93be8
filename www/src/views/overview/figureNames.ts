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
export const FACTORS = ['compute_ratio', 'peak_ratio'];

function names(): Record<string, string> {
  return {
    allocated_bytes: t('Held by tensors', '张量占用'),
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
    device_free_bytes: t('Free on the device', 'Device 空闲显存'),
    dimension: t('Size in the shapes', 'shape 中的维度'),
    dimension_us: t('More time in kernels of that size', '含该维度的算子多出'),
    eager_step_us: t('An eager step', '单算子模式的 step'),
    eager_steps: t('Eager steps', '单算子模式的 step 数'),
    excess_bytes: t('Excess memory', '多占用的显存'),
    excess_ratio: t('Excess', '超出比例'),
    excess_us: t('Slower than its peers by', '比同类 Rank 慢'),
    forward_ratio: t('Of the forward pass', '占前向耗时'),
    gaps_per_step: t('Gaps per step', '每 step 空隙数'),
    gbps: t('Bandwidth', '带宽'),
    graph_id: t('Graph', '图编号'),
    groups: t('Groups', '通信域数'),
    host_gap_us: t('More idle time than its peers', '比同类 Rank 多出的空闲'),
    interval_ratio: t('Gaps between buckets', '梯度桶之间的空隙'),
    kernel_time_ratio: t('Share of kernel time', '占算子耗时'),
    largest_block_ratio: t('Largest block', '最大内存块占比'),
    largest_free_bytes: t('Largest free block', '最大空闲块'),
    late_per_step: t('Times late per step', '每 step 迟到次数'),
    leak_bytes: t('Leaked', '泄漏量'),
    leak_ratio: t('Leak against the peak', '泄漏占峰值'),
    longest_call_us: t('Longest call', '最长的一次调用'),
    longest_stall_us: t('Longest stall', '最长卡顿'),
    mean_gap_us: t('Mean gap', '平均空隙'),
    mean_late_us: t('Mean lateness', '平均迟到'),
    micro_batches: t('Micro-batches', 'micro-batch 数'),
    misaligned_ratio: t('Misaligned', '未对齐占比'),
    model_error_ratio: t('Replay’s error against the record', '回放与实测的误差'),
    more_work_us: t('Of that, more work', '其中计算量更大'),
    moving_us: t('Data moves for at most', '数据传输至多'),
    node_index: t('Node', '节点编号'),
    passes: t('Passes', '轮数'),
    peak_bytes: t('Peak', '峰值'),
    peak_ratio: t('Busiest ÷ mean', '最忙 ÷ 平均'),
    peer_gbps: t('Like links', '同类链路'),
    pipe_ratio: t('Busiest pipe', '最忙流水的占比'),
    pure_comm_ratio: t('Exposed', '未掩盖占比'),
    receive_ratio: t('Between stages', 'stage 间通信占比'),
    replayed_step_us: t('A replayed step', '图重放的 step'),
    request_bytes: t('Requested', '申请的大小'),
    reserved_bytes: t('Reserved', '已保留'),
    runs_per_step: t('Calls per step', '每 step 调用次数'),
    slow_steps: t('Slow steps', '变慢的 step 数'),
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
