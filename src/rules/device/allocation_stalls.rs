use super::shared::idle;
use super::shared::price::{Loss, judge, weigh};
use crate::analysis::Job;
use crate::model::{Finding, IdleCause, Rank};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

pub const RULE: Rule = Rule {
    id: "allocation-stalls",
    name: || text!("Memory allocation calls", "内存申请与释放"),
    test: || {
        "The device is idle while the host takes memory from it or gives memory back. Variants, by the costliest call: \
         `allocate`, `free`."
            .into()
    },
    why: "Taking memory from the device, or giving it back, blocks the host for far longer than reusing the pool \
          does.",
    example: "`empty_cache()` in each step makes the next one allocate its memory again.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let measure = |rank: &Rank| idle::lost(rank, IdleCause::Allocate, rank.digest.device.seen.cann_calls);
    judge(weigh(job, measure), idle::no_cann_calls, describe)
}

fn describe(loss: &Loss) -> Finding {
    let (rank, time) = (loss.worst, loss.time());
    let call = idle::main_call(rank, IdleCause::Allocate).map(|call| rank.strings[call.name].to_ascii_lowercase());
    let frees = call.is_some_and(|name| ["free", "unmap", "empty_cache"].iter().any(|part| name.contains(part)));
    let remedy = if frees || rank.digest.device.switches.expandable_segments {
        text!(
            "The pool keeps handing memory back and taking it again. Take empty_cache() out of the step; if it is not \
             there, the device is nearly full, so lower the micro-batch size or recompute activations.",
            "内存池在反复释放和申请内存。请去掉 step 中的 empty_cache()；若没有该调用，说明显存已接近用满，请减小 micro-batch 或开启重计算。"
        )
    } else {
        text!(
            "The pool keeps asking the device for new blocks. Set PYTORCH_NPU_ALLOC_CONF=expandable_segments:True, and pad \
             inputs to a few fixed lengths.",
            "内存池在不断向 Device 申请新的内存块。请设置 PYTORCH_NPU_ALLOC_CONF=expandable_segments:True，并将输入补齐到少数几种固定长度。"
        )
    };
    Finding {
        variant: Some(if frees { "free" } else { "allocate" }.into()),
        title: text!(
            "Allocating and freeing memory stalls the device for {time} a step",
            "内存申请与释放使 Device 每个 step 停顿 {time}"
        ),
        advice: idle::after_culprit(rank, IdleCause::Allocate, remedy),
        ..idle::finding(rank, IdleCause::Allocate)
    }
}
