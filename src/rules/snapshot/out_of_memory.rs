use super::{leak, lines_query, outcome, place};
use crate::analysis::Job;
use crate::model::{Finding, Rank, Severity, SnapshotFailure, Text, figures, format_bytes, format_percent};
use crate::rules::{Nature, Rule, advice};
use crate::text;

/// Every pool has some free scraps. Below this share of it, the device is simply full.
const MIN_FREE_SHARE: f64 = 0.01;
/// A leak is the cause from this share of what was alive.
const MIN_LEAKED_SHARE: f64 = 0.25;
/// The allocator asks the device for whole segments, of up to this much more than the request.
const MAX_SEGMENT_EXCESS_BYTES: i64 = 20 << 20;
/// A dying run still allocates a little, as its handlers and other threads finish.
const MAX_DYING_ALLOCATIONS: u32 = 100;

pub const RULE: Rule = Rule {
    id: "out-of-memory",
    name: || text!("Out of memory", "内存不足（OOM）"),
    test: || {
        format!(
            "A memory snapshot has a failed request. `fragmentation`: at least {} of the pool was free, enough together with \
             the device's free memory. `limit`: the device alone had enough. `leak`: leaks held {} of the memory. `request`: \
             it was larger than all that was alive. Else `full`. High; low if more than {MAX_DYING_ALLOCATIONS} allocations follow.",
            format_percent(MIN_FREE_SHARE),
            format_percent(MIN_LEAKED_SHARE)
        )
    },
    why: "Each cause has another remedy: a smaller batch does not cure a leak, and no setting cures a full device.",
    example: "A request for 1 GB fails with 6 GB free in the pool, in blocks of at most 512 MB.",
    nature: Nature::Cause,
    run: |job| outcome(job, judge, text!("No request failed.", "没有失败的内存申请。")),
};

#[derive(Clone, Copy)]
enum FailureCause {
    Fragmentation,
    Limit,
    Leak,
    Request,
    Full,
}

fn cause(rank: &Rank, failure: SnapshotFailure) -> FailureCause {
    let (request, in_pool) = (failure.request_bytes, failure.reserved_bytes.saturating_sub(failure.allocated_bytes));
    let on_device = failure.device_free_bytes.unwrap_or(0);
    let is_scattered = in_pool as f64 >= MIN_FREE_SHARE * failure.reserved_bytes as f64;
    let leaked: f64 =
        leak::leaking_lines(rank).iter().filter_map(|line| line.leak_bytes).map(|bytes| bytes as f64).sum();
    match () {
        _ if is_scattered && in_pool >= request => FailureCause::Fragmentation,
        _ if on_device >= request.saturating_add(MAX_SEGMENT_EXCESS_BYTES) => FailureCause::Limit,
        _ if leaked > 0.0 && leaked >= MIN_LEAKED_SHARE * failure.allocated_bytes as f64 => FailureCause::Leak,
        _ if is_scattered && in_pool.saturating_add(on_device) >= request => FailureCause::Fragmentation,
        _ if request > failure.allocated_bytes => FailureCause::Request,
        _ => FailureCause::Full,
    }
}

pub(super) fn judge(job: &Job, rank: &Rank) -> Option<Finding> {
    let failure = rank.snapshot_failures.iter().next()?;
    let free_bytes = failure.reserved_bytes.saturating_sub(failure.allocated_bytes);
    let left_bytes = free_bytes.saturating_add(failure.device_free_bytes.unwrap_or(0));
    let [request, free, largest, allocated, left] =
        [failure.request_bytes, free_bytes, failure.largest_free_bytes, failure.allocated_bytes, left_bytes]
            .map(|bytes| format_bytes(bytes as f64));
    let smaller = [
        advice::SMALLER_MICRO_BATCH,
        advice::RECOMPUTE_ACTIVATIONS,
        advice::SMALLER_KV_CACHE,
        advice::SHRINK_PEAK_OPERATORS,
    ];
    let (variant, why, advice) = match cause(rank, failure) {
        FailureCause::Fragmentation if failure.largest_free_bytes >= failure.request_bytes => (
            "fragmentation",
            text!(
                "fragmentation keeps {free} of the pool free, and its block of {largest} is kept for another stream or use",
                "内存碎片使池中有 {free} 空闲，其中 {largest} 的空闲块属于其他流或另有用途"
            ),
            advice::actions(
                job,
                &[advice::EXPANDABLE_SEGMENTS, advice::RELEASE_CACHE_ONCE, advice::SMALLER_MICRO_BATCH],
            ),
        ),
        FailureCause::Fragmentation => (
            "fragmentation",
            text!(
                "fragmentation leaves {free} of the pool free, but its largest free block is {largest}",
                "内存碎片使池中虽有 {free} 空闲，最大的空闲块却只有 {largest}"
            ),
            advice::actions(
                job,
                &[advice::EXPANDABLE_SEGMENTS, advice::RELEASE_CACHE_ONCE, advice::SMALLER_MICRO_BATCH],
            ),
        ),
        FailureCause::Limit => {
            let on_device = format_bytes(failure.device_free_bytes? as f64);
            let limit = text!(
                "Check whether the job or its framework limits the process's share of the device.",
                "请检查任务或框架是否限制了该进程可用的显存比例。"
            );
            let why = text!(
                "the pool could not grow, although the device had {on_device} free",
                "设备尚有 {on_device} 空闲，但内存池无法增长"
            );
            ("limit", why, limit.then(advice::actions(job, &smaller)))
        }
        FailureCause::Leak => {
            let line = *leak::leaking_lines(rank).first()?;
            let (place, kept) = (place(rank, line.source), format_bytes(line.leak_bytes? as f64));
            let why = text!(
                "a leak at {place} holds {kept} of the {allocated} in use",
                "{place} 处的泄漏占了已用 {allocated} 中的 {kept}"
            );
            ("leak", why, advice::actions(job, &[advice::RELEASE_KEPT_TENSORS]))
        }
        FailureCause::Request => (
            "request",
            text!(
                "it is more than all the {allocated} in use, and {left} was free",
                "它比已用的 {allocated} 还大，而空闲内存只有 {left}"
            ),
            text!("Check the shape of that tensor.", "请检查该张量的 shape。")
                .then(advice::actions(job, &[advice::SHRINK_PEAK_OPERATORS, advice::SMALLER_MICRO_BATCH])),
        ),
        FailureCause::Full => (
            "full",
            text!(
                "the device is full, with {allocated} in tensors and {left} free",
                "显存已满，张量占用 {allocated}，空闲仅 {left}"
            ),
            advice::actions(job, &smaller),
        ),
    };
    let asker = Some(place(rank, failure.source)).filter(|place| !place.is_empty());
    let asker = asker.map(|place| text!(" at {place}", "{place} 处")).unwrap_or_default();
    let went_on = failure.later_allocations > MAX_DYING_ALLOCATIONS;
    let sequel = went_on.then(|| text!("The run went on afterwards.", "此后任务仍继续运行。"));
    Some(Finding {
        variant: Some(variant.into()),
        severity: if went_on { Severity::Low } else { Severity::High },
        title: text!(
            "Out of memory on a request for {request}{asker}: {why}",
            "{asker}申请 {request} 时内存不足：{why}",
            asker = asker,
            why = why
        ),
        advice: sequel.into_iter().chain([advice]).reduce(Text::then)?,
        figures: figures([
            ("request_bytes", failure.request_bytes as f64),
            ("allocated_bytes", failure.allocated_bytes as f64),
            ("reserved_bytes", failure.reserved_bytes as f64),
            ("largest_free_bytes", failure.largest_free_bytes as f64),
            ("device_free_bytes", failure.device_free_bytes.map_or(f64::NAN, |bytes| bytes as f64)),
        ]),
        evidence: lines_query(rank, "failure_bytes, leak_bytes", "failure_bytes"),
        ..Finding::default()
    })
}
