use std::collections::BTreeMap;

use itertools::Itertools;

use crate::analysis::Job;
use crate::analysis::cluster::COPY_ALIGNMENT;
use crate::analysis::stats::{mean, ratio};
use crate::model::{CopyTotal, Figures, Finding, Line, Rank, Severity, StepPart, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

/// Misaligned copies above this share of the aligned bandwidth are as fast, but for noise.
const SLOW_SHARE: f64 = 0.9;
/// From this size class (1 MiB) on, bandwidth no longer grows much with size.
const LARGE_CLASS: u32 = 20;

pub const RULE: Rule = Rule {
    id: "byte-alignment",
    name: || text!("Byte alignment of transfers", "通信字节对齐"),
    test: || {
        format!(
            "Copies within a host whose size is above {COPY_ALIGNMENT} bytes and no multiple of it reach under {} of the \
             bandwidth of aligned copies of about their size. The cost is their extra time, divided by how many copies \
             run at once.",
            format_percent(SLOW_SHARE)
        )
    },
    why: "HCCL copies fastest in multiples of 512 bytes.",
    example: "A gradient bucket of 25,000,004 bytes moves at half the bandwidth of its neighbours.",
    nature: Nature::Cause,
    run,
};

#[derive(Clone, Copy, Default)]
struct Traffic {
    bytes: f64,
    ns: f64,
}

impl Traffic {
    fn of(copies: impl Iterator<Item = CopyTotal>) -> Traffic {
        copies.fold(Traffic::default(), |sum, copy| Traffic {
            bytes: sum.bytes + copy.bytes as f64,
            ns: sum.ns + copy.time_ns as f64,
        })
    }
}

fn copies(rank: &Rank) -> impl Iterator<Item = CopyTotal> + '_ {
    rank.digest.work.copies.iter()
}

/// The bandwidth of the job's aligned copies, by size class.
struct Reference(BTreeMap<u32, f64>);

impl Reference {
    fn of(job: &Job) -> Reference {
        let aligned = job.ranks.iter().flat_map(copies).filter(|copy| copy.aligned);
        let classes = aligned.into_group_map_by(|copy| copy.size_class).into_iter().filter_map(|(class, copies)| {
            let traffic = Traffic::of(copies.into_iter());
            Some((class, ratio(traffic.bytes, traffic.ns).filter(|&gbps| gbps > 0.0)?))
        });
        Reference(classes.collect())
    }

    /// How long these copies would take if aligned. Smaller ones are a safe yardstick, larger ones only if both are large.
    fn time(&self, copy: CopyTotal) -> Option<f64> {
        let larger = || self.0.range(copy.size_class..).next().filter(|_| copy.size_class >= LARGE_CLASS);
        let comparable = |(class, _): &(&u32, &f64)| copy.size_class - **class <= 1 || **class >= LARGE_CLASS;
        let (_, gbps) = self.0.range(..=copy.size_class).next_back().filter(comparable).or_else(larger)?;
        Some(copy.bytes as f64 / gbps)
    }
}

/// The time of a rank's misaligned copies that have a yardstick, and what it would be if they were aligned.
fn times(rank: &Rank, reference: &Reference) -> (f64, f64) {
    let misaligned = copies(rank).filter(|copy| !copy.aligned);
    let both = misaligned.filter_map(|copy| Some((copy.time_ns as f64, reference.time(copy)?)));
    both.fold((0.0, 0.0), |sum, one| (sum.0 + one.0, sum.1 + one.1))
}

/// How many of a rank's copies run at once, on its planes.
fn planes(rank: &Rank) -> f64 {
    let copying = rank.collectives.iter().filter_map(|op| Some((op.sdma_ns?, op.transfer_ns.unwrap_or(op.dur_ns))));
    let (summed, elapsed) =
        copying.fold((0.0, 0.0), |sum, (sdma, transfer)| (sum.0 + sdma as f64, sum.1 + sdma.min(transfer) as f64));
    ratio(summed, elapsed).unwrap_or(1.0).max(1.0)
}

fn run(job: &Job) -> Outcome {
    let all = Traffic::of(job.ranks.iter().flat_map(copies));
    let misaligned = Traffic::of(job.ranks.iter().flat_map(copies).filter(|copy| !copy.aligned));
    let Some(share) = ratio(misaligned.ns, all.ns) else {
        return Outcome::skipped(text!(
            "No copies between the cards of a host were recorded. Capture with profiler_level=Level1.",
            "没有节点内卡间拷贝的记录。请用 profiler_level=Level1 采集。"
        ));
    };
    let (mut figures, percent) = (figures([("misaligned_ratio", share)]), format_percent(share));
    if share == 0.0 {
        return Outcome::passed(text!("All copies are aligned.", "所有拷贝均已对齐。"), figures);
    }
    let reference = Reference::of(job);
    let by_rank = job.ranks.iter().map(|rank| (rank, times(rank, &reference))).filter(|(_, times)| times.0 > 0.0);
    let by_rank = by_rank.collect_vec();
    let Some(speed) =
        ratio(by_rank.iter().map(|(_, times)| times.1).sum(), by_rank.iter().map(|(_, times)| times.0).sum())
    else {
        return without_yardstick(job, misaligned, figures);
    };
    figures.insert("bandwidth_ratio".into(), speed);
    let speed_percent = format_percent(speed);
    if speed >= SLOW_SHARE {
        let reason = text!(
            "Misaligned copies take {percent} of the copy time, but reach {speed_percent} of the bandwidth of aligned ones.",
            "未对齐的拷贝占拷贝耗时的 {percent}，但带宽达到对齐拷贝的 {speed_percent}。"
        );
        return Outcome::passed(reason, figures);
    }
    let lost = by_rank
        .iter()
        .map(|(rank, (taken, aligned))| (taken - aligned) / planes(rank) / rank.steps.len().max(1) as f64);
    let finding = Finding {
        ranks: by_rank.iter().map(|(rank, _)| rank.id).collect(),
        figures,
        title: text!(
            "Transfers that are no multiple of {COPY_ALIGNMENT} bytes take {percent} of the copy time and reach only \
             {speed_percent} of the aligned bandwidth",
            "大小不是 {COPY_ALIGNMENT} 字节整数倍的传输占拷贝耗时的 {percent}，带宽只有对齐传输的 {speed_percent}"
        ),
        advice: advice::actions(job, &[advice::PAD_BUCKETS]),
        evidence: format!(
            "SELECT collective, bytes, SUM(transfers) AS copies, ROUND(SUM(time_ms), 3) AS total_ms,\n  \
             ROUND(bytes * SUM(transfers) / SUM(time_ms) / 1e6, 1) AS gbps\nFROM packets\n\
             WHERE transport <> 'RDMA' AND bytes > {COPY_ALIGNMENT} AND bytes % {COPY_ALIGNMENT} <> 0\n\
             GROUP BY collective, bytes\nORDER BY total_ms DESC LIMIT 100"
        ),
        lines: Line::of_parts(&[StepPart::Transfer, StepPart::Communication]),
        ..Finding::default()
    };
    Outcome::priced(job, mean(lost).unwrap_or(0.0), finding)
}

/// With no aligned copies of their size, misaligned ones can be cleared only by being brief.
fn without_yardstick(job: &Job, misaligned: Traffic, figures: Figures) -> Outcome {
    let steps: f64 = job.ranks.iter().flat_map(|rank| &rank.steps.span_ns).map(|&ns| ns as f64).sum();
    match ratio(misaligned.ns, steps).filter(|&share| Severity::of_share(share).is_none()) {
        Some(share) => {
            let share = format_percent(share);
            Outcome::passed(
                text!("Misaligned copies take only {share} of the step.", "未对齐的拷贝仅占 step 耗时的 {share}。"),
                figures,
            )
        }
        None => Outcome::skipped(text!(
            "Copies are misaligned, but there are no aligned ones of their size to show what that costs. Pad one \
             collective to a multiple of {COPY_ALIGNMENT} bytes and capture again.",
            "存在未对齐的拷贝，但没有大小相近的对齐拷贝可供估算其代价。请把一个通信算子填充到 {COPY_ALIGNMENT} 字节的整数倍\
             后重新采集。"
        )),
    }
}
