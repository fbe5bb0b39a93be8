use super::{replayed, without_peers};
use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::MIN_BLAMED_SHARE;
use crate::model::{Finding, Line, WaitCause, figures, format_percent, ranks_text};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

const EXPERT_TIMES: &str = "SELECT layer, rank, ROUND(AVG(experts_us), 1) AS experts_us,\n  \
    ROUND(AVG(combine_wait_us), 1) AS combine_wait_us\nFROM expert_load\nGROUP BY layer, rank\nORDER BY 3 DESC LIMIT 100";

pub const RULE: Rule = Rule {
    id: "expert-imbalance",
    name: || text!("Expert imbalance", "专家负载不均"),
    test: || {
        format!(
            "With slow cards put right, the experts of a layer take longer on some ranks than noise explains, and a \
             replay with each rank's at the mean of its stage saves {} of the step. `rank`: the same ranks are busiest \
             throughout, and are named. `moving`: that changes between layers or steps.",
            format_percent(MIN_BLAMED_SHARE)
        )
    },
    why: "Every rank waits for its tokens to come back from the rank whose experts got the most.",
    example: "Rank 3 holds two popular experts and gets twice the tokens. Its grouped multiplications take 265 µs a \
              layer against 154, and the others spend the difference in the combine.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let Some(experts) = &job.cluster.diagnosis.experts else {
        let has_experts = job.ranks.iter().any(|rank| !rank.joined.expert_load.is_empty());
        return without_peers(job).filter(|_| has_experts).unwrap_or_else(|| {
            Outcome::skipped(text!(
                "No two ranks of a stage ran experts as grouped matrix multiplications.",
                "没有任何 stage 的两个 Rank 以 GroupedMatmul 执行专家计算。"
            ))
        });
    };
    let (times, figures) = (experts.peak_ratio, figures([("peak_ratio", experts.peak_ratio)]));
    if !experts.is_uneven {
        let reason = text!(
            "A layer's busiest experts take {times:.2} times the mean, as with equal loads.",
            "每层最忙的专家耗时为均值的 {times:.2} 倍，属于正常抖动。"
        );
        return Outcome::passed(reason, figures);
    }
    let (variant, title) = match experts.ranks.is_empty() {
        false => (
            "rank",
            text!(
                "The experts on {who} get more tokens: in a layer they take {times:.2} times the mean, and the other \
                 ranks wait for them",
                "{who} 上的专家分到的 token 更多：每层耗时为均值的 {times:.2} 倍，其他 Rank 都在等待",
                who = ranks_text(&experts.ranks)
            ),
        ),
        true => (
            "moving",
            text!(
                "Tokens are routed unevenly: a layer's busiest rank, which changes, spends {times:.2} times the mean in \
                 its experts, and the others wait for it",
                "Token 路由不均：每层最忙的 Rank（并不固定）的专家耗时为均值的 {times:.2} 倍，其他 Rank 都在等待"
            ),
        ),
    };
    let seen =
        text!("The cards are not at fault. The saving is for an even spread.", "问题不在硬件。收益按负载均摊估算。");
    let finding = Finding {
        variant: Some(variant.into()),
        lines: vec![Line::Waiting(WaitCause::ExpertImbalance)],
        ranks: experts.ranks.clone(),
        figures,
        title,
        advice: seen.then(advice::actions(job, &[advice::REPLICATE_HOT_EXPERTS, advice::BALANCE_ROUTING])),
        evidence: EXPERT_TIMES.into(),
        focus: experts.focus.clone(),
        ..Finding::default()
    };
    replayed(job, experts.cost_ns, MIN_BLAMED_SHARE, finding)
}
