use super::shared::idle;
use super::shared::price::{Loss, judge, weigh};
use crate::analysis::Job;
use crate::model::{Finding, IdleCause, Rank};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

pub const RULE: Rule = Rule {
    id: "allocation-stalls",
    name: || text!("Memory allocation calls", "内存申请与释放"),
    test: || {
        "The device is idle while the host takes memory from it or gives memory back. Variants, by the costliest call: \
         `allocate`, `free`, `pinned` (memory on the host)."
            .into()
    },
    why: "Taking memory from the device, or giving it back, blocks the host for far longer than reusing the pool \
          does.",
    example: "`empty_cache()` in each step makes the next one allocate its memory again.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let measure = |rank: &Rank| idle::lost(job, rank, IdleCause::Allocate, rank.digest.device.seen.cann_calls);
    judge(weigh(job, measure), idle::no_cann_calls, describe)
}

fn describe(loss: &Loss) -> Finding {
    let (rank, time) = (loss.worst, loss.time());
    let call = idle::main_call(rank, IdleCause::Allocate).map(|call| rank.strings[call.name].to_ascii_lowercase());
    let has = |parts: &[&str]| call.as_ref().is_some_and(|name| parts.iter().any(|part| name.contains(part)));
    let (variant, seen, actions) = if has(&["host"]) {
        let seen = text!(
            "This is pinned memory on the host, not the device's pool.",
            "这是 Host 侧的锁页内存，与 Device 内存池无关。"
        );
        ("pinned", seen, &[advice::REUSE_PINNED_BUFFERS][..])
    } else if has(&["free", "unmap", "empty_cache"]) {
        let seen = text!(
            "The pool keeps handing memory back and taking it again, because it is told to or because the device is nearly full.",
            "内存池在反复释放和申请内存：或是代码主动释放，或是显存已接近用满。"
        );
        (
            "free",
            seen,
            &[advice::KEEP_CACHE, advice::SMALLER_MICRO_BATCH, advice::SMALLER_KV_CACHE, advice::RECOMPUTE_ACTIVATIONS]
                [..],
        )
    } else {
        let seen = text!("The pool keeps asking the device for new blocks.", "内存池在不断向 Device 申请新的内存块。");
        ("allocate", seen, &[advice::EXPANDABLE_SEGMENTS, advice::PAD_TO_FIXED_SHAPES][..])
    };
    let remedy = seen.then(loss.advise(actions));
    Finding {
        variant: Some(variant.into()),
        title: text!(
            "Allocating and freeing memory stalls the device for {time} a step",
            "内存申请与释放使 Device 每个 step 停顿 {time}"
        ),
        advice: idle::after_culprit(rank, IdleCause::Allocate, remedy),
        ..idle::finding(rank, IdleCause::Allocate)
    }
}
