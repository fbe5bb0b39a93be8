use itertools::Itertools;

use super::{budget_evidence, is_large, large_lines};
use crate::analysis::Job;
use crate::analysis::budget::MIN_LARGE_SHARE;
use crate::analysis::transit::{Transit, transit};
use crate::model::*;
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

/// Of a large transfer part, the dimensions that take this share of the step are named.
const MIN_DIMENSION_SHARE: f64 = 0.03;
/// One call of this share of the time is named.
const MIN_NAMED_CALL_SHARE: f64 = 0.3;

const ABSENT_LINES: [Line; 2] = [Line::Communication, Line::Waiting(WaitCause::AbsentRanks)];
const LONGEST_CALLS: &str =
    "SELECT rank, step, name, dur_us, wait_us, transfer_us, sdma_mb, rdma_mb\nFROM collectives\n";

pub const RULE: Rule = Rule {
    id: "exposed-communication",
    name: || text!("Exposed communication", "未掩盖通信"),
    test: || {
        format!(
            "Communication with no kernel beside it takes {} of the step, and other findings claim less than half of \
             it. `transfer`: data moves; each dimension from {} of the step is a finding. Only gradients have a saving: at most the \
             compute that could hide them. `absent-ranks`: not all members were captured, so it may be waiting, and it has no \
             saving. `waiting`: ranks wait for each other, for no cause that another rule confirms.",
            format_percent(MIN_LARGE_SHARE),
            format_percent(MIN_DIMENSION_SHARE)
        )
    },
    why: "While a collective runs with no kernel beside it, the card computes nothing.",
    example: "One rank of eight is captured. Its all-reduces take 106 ms of a 137 ms step, and data moves for 4 ms.",
    nature: Nature::Remainder,
    run,
};

fn run(job: &Job) -> Outcome {
    let Some(step_ns) = job.step_ns else { return Outcome::without_step() };
    let times = &job.budget.job;
    let absent_ns = times.of_lines(&ABSENT_LINES);
    let absent = is_large(job, absent_ns).then(|| Outcome::unpriced(job, absent_ns, absent_ranks(job, absent_ns)));
    let transfers = Dimension::ALL.iter().map(|&dimension| (dimension, times.of(Line::Transfer(dimension))));
    let transfers = transfers
        .filter(|&(_, ns)| is_large(job, times.of_part(StepPart::Transfer)) && ns >= MIN_DIMENSION_SHARE * step_ns)
        .map(|(dimension, ns)| transfer(job, dimension, ns));
    let waits = large_lines(job, StepPart::Waiting).filter(|(line, _)| !ABSENT_LINES.contains(line));
    let waits = waits.map(|(line, ns)| Outcome::unpriced(job, ns, waiting(job, line, ns)));
    Outcome::of_all(absent.into_iter().chain(transfers).chain(waits)).unwrap_or_else(|| {
        let share = times.of_lines(&Line::of_parts(&[StepPart::Transfer, StepPart::Waiting, StepPart::Communication]))
            / step_ns;
        let percent = format_percent(share);
        let reason = text!("Exposed communication is {percent} of the step.", "未掩盖通信占 step 耗时的 {percent}。");
        Outcome::passed(reason, figures([("step_ratio", share)]))
    })
}

/// Every collective with its rank and dimension.
fn calls(job: &Job) -> impl Iterator<Item = (&Rank, Collective, Dimension)> {
    let ranks = job.ranks.iter().zip(&job.cluster.collective_dimensions);
    ranks.flat_map(|(rank, dimensions)| rank.collectives.iter().zip(dimensions).map(move |(op, &of)| (rank, op, of)))
}

fn focus(rank: &Rank, start_ns: Ns, dur_ns: Ns) -> Focus {
    Focus { ranks: vec![rank.id], start_ns, end_ns: start_ns + dur_ns }
}

fn transfer(job: &Job, dimension: Dimension, ns: f64) -> Outcome {
    let own = calls(job).filter(|&(_, op, of)| of == dimension && op.transfer_ns.is_some()).collect_vec();
    let longest = own.iter().max_by_key(|(_, op, _)| op.transfer_ns);
    let by_type = own.iter().map(|(rank, op, _)| (&rank.strings[op.op_type], op.transfer_ns.unwrap_or(0) as f64));
    let by_type = by_type.into_grouping_map().sum().into_iter().sorted_by_key(|&(name, _)| name);
    let main_type = by_type.max_by(|left, right| left.1.total_cmp(&right.1)).map(|(name, _)| name);
    let role = longest.and_then(|(rank, op, _)| {
        rank.joined.memberships.iter().find(|group| Some(group.id) == op.group_id)?.role.as_deref()
    });
    let group = match (dimension, role) {
        (Dimension::Other, Some("default_group")) => text!("in the default group", "默认通信域中"),
        (Dimension::Other, Some(role)) => text!("in the {role} group", "{role} 通信域中"),
        (Dimension::Other, None) => text!("between ranks", "各 Rank 之间"),
        (Dimension::Pipeline, _) => text!("between pipeline stages", "流水线各 stage 之间"),
        _ => text!("in the {name} groups", "{name}通信域中", name = dimension.label().in_sentence()),
    };
    let time = format_duration(ns);
    let mostly = main_type.map(|name| text!(", mostly {name}", "，主要是 {name}")).unwrap_or_default();
    let finding = Finding {
        variant: Some("transfer".into()),
        lines: vec![Line::Transfer(dimension)],
        time_us: Some(ns / 1e3),
        title: text!(
            "Transfers {group} take {time} a step with no kernel beside them{mostly}",
            "{group}的传输每个 step 有 {time} 未被计算掩盖{mostly}",
            group = group,
            mostly = mostly
        ),
        advice: advice::actions(job, transfer_actions(dimension)),
        evidence: match longest {
            Some(_) => format!("{LONGEST_CALLS}ORDER BY COALESCE(transfer_us, 0) DESC LIMIT 100"),
            None => budget_evidence("part = 'transfer'"),
        },
        focus: longest.map(|(rank, op, _)| focus(rank, op.start_ns, op.dur_ns)),
        ..Finding::default()
    };
    // The next kernel needs the results of other groups, so how much of those could be hidden is unknown.
    let can_be_hidden = dimension == Dimension::Data && job.is_split(&[dimension]);
    let saving = can_be_hidden.then(|| Outcome::priced(job, ns.min(job.compute_to_hide_under_ns()), finding.clone()));
    saving.filter(|saving| !saving.findings.is_empty()).unwrap_or_else(|| Outcome::unpriced(job, ns, finding))
}

fn transfer_actions(dimension: Dimension) -> &'static [advice::Action] {
    use advice::*;
    match dimension {
        Dimension::Data => &[OVERLAP_GRADIENTS, OVERLAP_PARAMETERS, ACCUMULATE_GRADIENTS, SEND_LESS],
        Dimension::Tensor => &[SMALLER_TENSOR_GROUPS, FUSE_TENSOR_COLLECTIVES, MATCH_SHARDINGS],
        Dimension::Expert => &[OVERLAP_EXPERT_EXCHANGE, SMALLER_EXPERT_GROUPS, SEND_LESS],
        Dimension::Pipeline => &[FEWER_STAGES, SEND_LESS],
        Dimension::Context | Dimension::Other => &[START_COLLECTIVES_EARLY, SEND_LESS],
    }
}

fn waiting(job: &Job, line: Line, ns: f64) -> Finding {
    let time = format_duration(ns);
    let longest = calls(job).max_by_key(|(_, op, _)| op.wait_ns);
    let longest = longest.and_then(|(rank, op, _)| Some((rank, op, op.wait_ns?)));
    let cause = match line {
        Line::Waiting(WaitCause::Other) => text!("no steady cause", "没有固定的原因"),
        _ => line.label().in_sentence(),
    };
    let measured = longest.map(|(rank, op, wait_ns)| {
        let (id, name, wait) = (rank.id, &rank.strings[op.name], format_duration(wait_ns as f64));
        text!(
            "The longest wait is {wait}, on rank {id} in {name}.",
            "最长的一次等待为 {wait}，发生在 Rank {id} 的 {name}。"
        )
    });
    Finding {
        variant: Some("waiting".into()),
        lines: vec![line],
        confirmed: false,
        title: text!("Ranks wait {time} a step for each other ({cause})", "各 Rank 每个 step 相互等待 {time}（{cause}）", cause = cause),
        advice: measured.unwrap_or_default().then(text!(
            "Look on the timeline at what the last rank did before the longest waits. More steps, with the kernels and \
             host calls of every rank, would show whether it is always the same.",
            "请在时间线上查看最长的几次等待之前，最后到达的 Rank 在做什么。采集更多 step 以及各 Rank 的算子和 Host 调用，\
             可以判断原因是否固定。"
        )),
        evidence: match longest {
            Some(_) => format!("{LONGEST_CALLS}ORDER BY COALESCE(wait_us, 0) DESC LIMIT 100"),
            None => budget_evidence("part = 'waiting'"),
        },
        focus: longest.map(|(rank, op, _)| focus(rank, op.start_ns, op.dur_ns)),
        ..Finding::default()
    }
}

fn absent_ranks(job: &Job, ns: f64) -> Finding {
    let unsplit = calls(job).filter(|(_, op, _)| op.wait_ns.is_none());
    let collectives = unsplit.map(|(rank, op, of)| (rank, op.name, op.start_ns, op.dur_ns, of));
    let kernels = job.ranks.iter().flat_map(|rank| {
        rank.digest.work.fused.iter().map(move |it| (rank, it.op_type, it.start_ns, it.dur_ns, Dimension::Other))
    });
    let in_kernels = job.budget.job.of(Line::Waiting(WaitCause::AbsentRanks)) > job.budget.job.of(Line::Communication);
    let calls = if in_kernels { kernels.collect_vec() } else { collectives.collect_vec() };
    let total_ns = |dimension: Option<Dimension>| -> f64 {
        calls.iter().filter(|call| dimension.is_none_or(|it| it == call.4)).map(|call| call.3 as f64).sum()
    };
    // A collective table that holds a fraction of the step table's communication says nothing about it.
    let transit = transit(job, Dimension::ALL).filter(|transit| !in_kernels && transit.total_ns >= ns / 2.0);
    let longest = calls.iter().max_by_key(|call| call.3).filter(|_| in_kernels || transit.is_some());
    let is_pipeline = transit.is_some() && total_ns(Some(Dimension::Pipeline)) > total_ns(None) / 2.0;
    let time = format_duration(ns);
    let (title, reading) = match transit {
        Some(transit) => with_transit(transit, ns, is_pipeline),
        None if in_kernels => (
            text!(
                "Kernels that exchange data probably wait {time} a step for ranks that were not captured",
                "通算融合算子每个 step 约有 {time} 很可能在等待未采集的 Rank"
            ),
            text!(
                "That is the time by which they outlast their own shortest calls. Tuning these kernels would not shorten it.",
                "这是它们超出自身最短一次调用的时间，调优这些算子本身无法缩短它。"
            ),
        ),
        None => (
            text!(
                "Communication takes {time} a step with no kernel beside it",
                "每个 step 有 {time} 的通信未被计算掩盖"
            ),
            text!(
                "Step totals do not tell transfer from waiting; each rank's collectives (communication.json) would.",
                "仅凭 step 汇总无法区分传输与等待，需要各 Rank 的通信算子明细（communication.json）。"
            ),
        ),
    };
    let named = longest.filter(|call| call.3 as f64 >= MIN_NAMED_CALL_SHARE * ns).map(|&(rank, name, _, dur_ns, _)| {
        let (name, length) = (&rank.strings[name], format_duration(dur_ns as f64));
        text!("One call of {name} takes {length}.", "其中 {name} 的一次调用就耗时 {length}。")
    });
    let bound = transit.filter(|transit| transit.is_measured() || !transit.is_mostly_transfer(ns));
    Finding {
        variant: Some("absent-ranks".into()),
        lines: ABSENT_LINES.into(),
        confirmed: false,
        figures: figures([
            ("collectives_us", transit.map_or(f64::NAN, |transit| transit.total_ns / 1e3)),
            ("moving_us", bound.map_or(f64::NAN, |transit| transit.moving_ns / 1e3)),
            ("longest_call_us", longest.map_or(f64::NAN, |call| call.3 as f64 / 1e3)),
        ]),
        title,
        advice: reading.then(named.unwrap_or_default()).then(advice::actions(job, &[advice::CAPTURE_ALL_RANKS])),
        evidence: match transit {
            Some(_) => format!("{LONGEST_CALLS}WHERE wait_us IS NULL\nORDER BY dur_us DESC LIMIT 100"),
            None => budget_evidence("part IN ('communication', 'waiting')"),
        },
        focus: longest.map(|&(rank, _, start_ns, dur_ns, _)| focus(rank, start_ns, dur_ns)),
        ..Finding::default()
    }
}

/// The title, and how to read it.
fn with_transit(transit: Transit, exposed_ns: f64, is_pipeline: bool) -> (Text, Text) {
    let exposed = format_duration(exposed_ns);
    let (total, moving) = (format_duration(transit.total_ns), format_duration(transit.moving_ns));
    let about = if transit.is_measured() { text!("about", "约") } else { text!("at most", "至多") };
    let late = match is_pipeline {
        true => text!("a pipeline stage that was not captured", "未采集的流水线 stage"),
        false => text!("a rank that was not captured", "某个未采集的 Rank"),
    };
    if !transit.is_mostly_transfer(exposed_ns) {
        let title = text!(
            "Collectives take {total} a step, and data moves for {about} {moving}: the rest is probably waiting for {late}",
            "通信算子每个 step 耗时 {total}，其中数据传输{about} {moving}，其余很可能是在等待{late}",
            about = about,
            late = late
        );
        return (
            title,
            text!("Faster or smaller transfers would not shorten the waiting.", "加快传输或减少数据量都无法缩短等待。"),
        );
    }
    let title = text!(
        "Collectives take {exposed} a step with no kernel beside them",
        "通信算子每个 step 有 {exposed} 未被计算掩盖"
    );
    let reading = match transit.is_measured() {
        true => text!(
            "Data moves for about {moving} of their {total}, so most of it is transfer.",
            "在其 {total} 的总耗时中数据传输约占 {moving}，因此大部分是传输。"
        ),
        false => text!(
            "That may be transfer, or waiting for {late}. Their transit times, which profiler level 1 records, would tell.",
            "这可能是传输，也可能是在等待{late}。以 Level1 采集可得到传输耗时，从而区分二者。",
            late = late
        ),
    };
    (title, reading)
}
