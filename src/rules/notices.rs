//! Notices about the job as a whole: what its files lack, and where what was stated contradicts them.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::analysis::Job;
use crate::model::*;
use crate::text;

/// A device that left no records is unknown, not idle, and that matters more than any other notice.
pub(super) fn no_device_data(job: &Job) -> Option<Notice> {
    let is_host_only = |rank: &&Rank| {
        let device_rows = rank.steps.len() + rank.collectives.len() + rank.dpu_hccl_tasks.len() + rank.dpu_tasks.len();
        rank.digest.kernel_count == 0 && rank.digest.host_call_count + rank.digest.task_count > 0 && device_rows == 0
    };
    let ranks: Vec<u32> = job.ranks.iter().filter(is_host_only).map(|rank| rank.id).collect();
    let message = text!(
        "The capture of {who} has no kernel that ran on the device, so its step time is unknown. Add \
         ProfilerActivity.NPU to the activities, let the profiler stop cleanly, and copy the device_* folders too.",
        "{who} 没有任何在 Device 上执行的算子，无法得知 step 耗时。请在 activities 中加入 ProfilerActivity.NPU，\
         让 profiler 正常结束，并一并拷贝 device_* 目录。",
        who = ranks_text(&ranks)
    );
    let rank = ranks.iter().copied().exactly_one().ok();
    (!ranks.is_empty()).then(|| Notice { rank, ..Notice::new("no-device-data", message).counted(ranks.len() as u64) })
}

/// One notice for each rank and kind of data that covers some steps only in part. `ranks` have all their steps.
pub fn incomplete_tables(ranks: &[Rank]) -> Vec<Notice> {
    let mut notices = Vec::new();
    for rank in ranks {
        let mut by_lack: BTreeMap<Lack, Vec<Option<i32>>> = BTreeMap::new();
        rank.digest.incomplete.iter().for_each(|row| by_lack.entry(row.lacks).or_default().push(row.step));
        notices.extend(by_lack.into_iter().map(|(lack, steps)| {
            let notice = Notice::new("incomplete-table", incomplete(lack, steps_text(&steps)));
            Notice { rank: Some(rank.id), ..notice.counted(steps.len() as u64) }
        }));
    }
    notices
}

/// What each rank with a cut file has lost altogether, going by what the other ranks have.
pub fn lost_with_cut_files(ranks: &[Rank], of_import: &[Notice]) -> Vec<Notice> {
    let cut: BTreeSet<u32> =
        of_import.iter().filter(|it| it.kind == "truncated-file").filter_map(|it| it.rank).collect();
    let (cut, whole): (Vec<&Rank>, Vec<&Rank>) = ranks.iter().partition(|rank| cut.contains(&rank.id));
    let Some(model) = whole.first() else { return Vec::new() };
    type Has = fn(&Rank) -> bool;
    let kinds: [(Text, Has); 4] = [
        (text!("kernels", "计算算子"), |rank| rank.digest.kernel_count > 0),
        (text!("collectives", "通信算子"), |rank| !rank.collectives.is_empty()),
        (text!("links", "链路数据"), |rank| !rank.links.is_empty()),
        (text!("host calls", "Host 调用"), |rank| rank.digest.host_call_count > 0),
    ];
    let notice = |rank: &Rank| {
        let is_known =
            |step: &&Option<i32>| rank.steps.step.contains(step) || rank.digest.incomplete.step.contains(step);
        let steps =
            model.steps.step.iter().filter(|step| step.is_some() && !is_known(step)).copied().sorted().collect_vec();
        let of_steps =
            (!steps.is_empty()).then(|| text!("the times of {steps}", "{steps}的耗时", steps = steps_text(&steps)));
        let of_kinds = kinds
            .iter()
            .filter(|(_, has)| has(model) && !has(rank))
            .map(|(name, _)| text!("all {name}", "全部{name}", name = name));
        let lost =
            of_kinds.chain(of_steps).reduce(|all, one| text!("{all}, {one}", "{all}、{one}", all = all, one = one))?;
        let message = text!(
            "Lost with the cut file, going by what other ranks have: {lost}.",
            "与其他 Rank 相比，文件截断导致丢失了：{lost}。",
            lost = lost
        );
        Some(Notice { rank: Some(rank.id), ..Notice::new("incomplete-table", message) })
    };
    cut.into_iter().filter_map(notice).collect()
}

/// `step 3` or `steps 2–5`, from ascending steps.
fn steps_text(steps: &[Option<i32>]) -> Text {
    let numbers = steps.iter().flatten().filter_map(|&step| u32::try_from(step).ok()).collect_vec();
    let (list, plural) = (format_ranks(&numbers), if numbers.len() == 1 { "" } else { "s" });
    if numbers.is_empty() { text!("the capture", "本次采集") } else { text!("step{plural} {list}", "step {list} ") }
}

fn incomplete(lack: Lack, steps: Text) -> Text {
    let again = text!("Copy or export the files again.", "请重新拷贝或导出文件。");
    let what = match lack {
        Lack::Kernels => text!(
            "Kernels are missing from {steps}, so nothing is concluded from that time.",
            "{steps}的计算算子不完整，因此不根据这段时间得出任何结论。",
            steps = steps
        ),
        Lack::KernelRows => text!(
            "The kernels of {steps} add up to less than the step table has: rows were cut off or filtered out. The \
             step table's totals are used there, and no cause is given for idle time.",
            "{steps}的算子耗时之和小于 step 汇总表，说明有数据行被截断或被筛掉。这部分改用 step 汇总表的总量，且不做空闲归因。",
            steps = steps
        ),
        Lack::Collectives => text!(
            "Collectives are missing from {steps}, so there waiting is not told from transfer, and no cause is given \
             for idle time.",
            "{steps}的通信算子不完整，因此无法区分其中的等待与传输，也不做空闲归因。",
            steps = steps
        ),
        Lack::StepRow => text!(
            "The step table lacks {steps}, whose collectives are here, so nothing is concluded from that time.",
            "step 汇总表缺少{steps}（其通信算子存在），因此不根据这段时间得出任何结论。",
            steps = steps
        ),
        Lack::RebuiltStepRow => text!(
            "The step table lacks {steps}. Its totals were made again from the kernels and collectives.",
            "step 汇总表缺少{steps}，其总量已根据计算算子和通信算子重新得出。",
            steps = steps
        ),
        Lack::End => text!(
            "The device's records end in the middle of {steps}, so nothing is concluded from it.",
            "Device 侧数据在{steps}的中途结束，因此不根据它得出任何结论。",
            steps = steps
        ),
    };
    what.then(again)
}

/// Where what the user stated about the job contradicts its capture.
pub fn layout_conflict(ranks: &[Rank], hints: &Hints) -> Option<Notice> {
    let of_layout =
        hints.layout.map(|it| [it.tensor, it.context, it.data, it.pipeline].into_iter().fold(1, u32::saturating_mul));
    let worlds = [hints.world_size, of_layout].into_iter().flatten().dedup();
    let of_world = worlds.filter_map(|world| world_conflict(ranks, world));
    let of_sizes = hints.layout.into_iter().flat_map(|stated| size_conflicts(ranks, stated));
    let conflicts = of_world.chain(of_sizes).collect_vec();
    let count = conflicts.len() as u64;
    let list = conflicts.into_iter().reduce(|all, one| text!("{all}; {one}", "{all}；{one}", all = all, one = one))?;
    let message = text!(
        "The stated layout contradicts the capture: {list}. The findings follow what was stated, so correct or clear it.",
        "手动填写的并行策略与采集数据矛盾：{list}。诊断以填写的内容为准，请更正或清除。",
        list = list
    );
    Some(Notice::new("layout-conflict", message).counted(count))
}

fn recorded_sizes(ranks: &[Rank]) -> Option<ParallelSizes> {
    ranks.iter().find_map(|rank| rank.meta.parallel_sizes)
}

fn group_size(group: &Group) -> u32 {
    group.size.unwrap_or(group.members.len() as u32)
}

fn world_conflict(ranks: &[Rank], stated: u32) -> Option<Text> {
    let groups = ranks.iter().flat_map(|rank| &rank.groups);
    let default_group = groups.clone().find(|group| group.role.as_deref() == Some("default_group")).map(group_size);
    let recorded = recorded_sizes(ranks).and_then(|sizes| sizes.world).or(default_group).filter(|&size| size > 0);
    if let Some(recorded) = recorded.filter(|&recorded| recorded != stated) {
        return Some(text!(
            "it has {stated} ranks, and the capture records {recorded}",
            "填写了 {stated} 个 Rank，而数据记录为 {recorded} 个"
        ));
    }
    let named = ranks.iter().filter_map(|rank| rank.meta.recorded_rank);
    let positions = ranks.iter().flat_map(|rank| &rank.links.peer_position).copied();
    let seen = named
        .chain(positions)
        .map(|id| id.saturating_add(1))
        .chain(groups.map(group_size))
        .fold(ranks.len() as u32, u32::max);
    (seen > stated).then(|| {
        text!(
            "it has {stated} ranks, and the capture shows at least {seen}",
            "填写了 {stated} 个 Rank，而数据中至少有 {seen} 个"
        )
    })
}

fn size_conflicts(ranks: &[Rank], stated: ParallelSizes) -> Vec<Text> {
    let recorded = recorded_sizes(ranks).or_else(|| ranks.iter().find_map(crate::analysis::parallel::sizes_from_roles));
    if let Some(recorded) = recorded {
        let named = |it: ParallelSizes| {
            [("TP", it.tensor), ("CP", it.context), ("PP", it.pipeline), ("DP", it.data), ("EP", it.expert)]
        };
        let differing = named(stated).into_iter().zip(named(recorded)).filter(|(stated, recorded)| stated != recorded);
        let clause = |((name, stated), (_, recorded))| {
            text!(
                "{name} is {stated}, and the capture records {recorded}",
                "{name} 填写为 {stated}，而数据记录为 {recorded}"
            )
        };
        return differing.map(clause).collect();
    }
    let types = || ranks.iter().flat_map(|rank| rank.collectives.op_type.iter().map(|&op_type| &rank.strings[op_type]));
    let (stages, sends) = (stated.pipeline, types().any(is_point_to_point));
    let conflict = match () {
        _ if stages > 1 && !sends && types().next().is_some() => {
            text!("PP is {stages}, and no rank sends to another", "PP 填写为 {stages}，而数据中没有点对点通信")
        }
        _ if stages == 1 && stated.context == 1 && sends => {
            text!(
                "PP is 1, and ranks send to each other as stages do",
                "PP 填写为 1，而数据中有 stage 之间的点对点通信"
            )
        }
        _ => return Vec::new(),
    };
    vec![conflict]
}
