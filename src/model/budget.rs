//! The lines into which a step's time divides. Every microsecond is in exactly one.

use serde::{Deserialize, Serialize};

use super::{Category, IdleCause, StepKind, Text, words};
use crate::text;

words! {
    /// The top level of the step budget.
    StepPart {
        Compute = "compute",
        Transfer = "transfer",
        Waiting = "waiting",
        /// Exposed, where transfer and waiting cannot be told apart.
        Communication = "communication",
        Idle = "idle",
        Unrecorded = "unrecorded",
    }
}

impl StepPart {
    pub fn label(self) -> Text {
        match self {
            StepPart::Compute => text!("Compute", "计算"),
            StepPart::Transfer => text!("Transfer", "传输"),
            StepPart::Waiting => text!("Waiting", "等待"),
            StepPart::Communication => text!("Communication", "通信"),
            StepPart::Idle => text!("Idle", "空闲"),
            StepPart::Unrecorded => text!("Unrecorded", "未记录"),
        }
    }
}

words! {
    /// The way of splitting a job that a communication group serves.
    Dimension { Other = "other", Tensor = "tp", Data = "dp", Pipeline = "pp", Expert = "ep", Context = "cp", }
}

impl Dimension {
    /// From a framework's word for a group, such as `dp_cp` or `tp_exp`.
    pub fn of_role(role: &str) -> Dimension {
        let mut words = role.split(['_', '-']);
        match words.next() {
            Some("dp") => Dimension::Data,
            // Megatron's data-parallel group of the experts.
            _ if role.ends_with("_dp") => Dimension::Data,
            Some("ep" | "exp" | "mc2") => Dimension::Expert,
            Some("tp") if matches!(words.next(), Some("ep" | "exp")) => Dimension::Expert,
            Some("tp") => Dimension::Tensor,
            Some("pp") => Dimension::Pipeline,
            Some("cp") => Dimension::Context,
            _ => Dimension::Other,
        }
    }

    pub fn label(self) -> Text {
        match self {
            Dimension::Other => text!("Other groups", "其他通信域"),
            Dimension::Tensor => text!("Tensor parallel", "张量并行"),
            Dimension::Data => text!("Data parallel", "数据并行"),
            Dimension::Pipeline => text!("Between pipeline stages", "流水线 stage 之间"),
            Dimension::Expert => text!("Expert parallel", "专家并行"),
            Dimension::Context => text!("Context parallel", "上下文并行"),
        }
    }
}

words! {
    /// Why ranks wait for each other.
    WaitCause {
        Other = "other",
        PipelineBubble = "pipeline-bubble",
        HeavyStage = "heavy-stage",
        SlowRank = "slow-rank",
        RareStall = "rare-stall",
        SlowLink = "slow-link",
        UnevenLoad = "uneven-load",
        ExpertImbalance = "expert-imbalance",
        HostJitter = "host-jitter",
        /// Estimated from one side only, as the rank that came late was not captured.
        AbsentRanks = "absent-ranks",
    }
}

impl WaitCause {
    pub fn label(self) -> Text {
        match self {
            WaitCause::Other => text!("Other waiting", "其他等待"),
            WaitCause::PipelineBubble => text!("Pipeline bubble", "流水线空泡"),
            WaitCause::HeavyStage => text!("For a heavier stage", "等待较重的 stage"),
            WaitCause::SlowRank => text!("For a slow rank", "等待慢卡"),
            WaitCause::RareStall => text!("For a stalled rank", "等待偶发卡顿的 Rank"),
            WaitCause::SlowLink => text!("For a slow transfer", "等待慢链路上的传输"),
            WaitCause::UnevenLoad => text!("Uneven load", "负载不均"),
            WaitCause::ExpertImbalance => text!("For busy experts", "等待热点专家"),
            WaitCause::HostJitter => text!("For a late host", "等待 Host 抖动"),
            WaitCause::AbsentRanks => text!("For ranks that were not captured", "等待未采集的 Rank"),
        }
    }
}

/// One line of the step budget. It is stored as `part/name`, such as `waiting/slow-rank`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ts_rs::TS)]
#[serde(into = "String", try_from = "String")]
#[ts(type = "string")]
pub enum Line {
    /// Without a category where the rank has no kernel table, or is from an older link or summary bundle.
    Compute(Option<Category>),
    Transfer(Dimension),
    Waiting(WaitCause),
    Communication,
    Idle(IdleCause),
    /// Idle time between two steps whose cause is not recorded.
    BetweenSteps,
    Unrecorded,
}

impl Line {
    pub fn all() -> impl Iterator<Item = Line> {
        (Category::ALL.iter().copied().map(Some).chain([None]).map(Line::Compute))
            .chain(Dimension::ALL.iter().map(|&dimension| Line::Transfer(dimension)))
            .chain(WaitCause::ALL.iter().map(|&cause| Line::Waiting(cause)))
            .chain([Line::Communication])
            .chain(IdleCause::ALL.iter().map(|&cause| Line::Idle(cause)))
            .chain([Line::BetweenSteps, Line::Unrecorded])
    }

    /// Every line of some parts.
    pub fn of_parts(parts: &[StepPart]) -> Vec<Line> {
        Line::all().filter(|line| parts.contains(&line.part())).collect()
    }

    /// The lines that hold the idle time of a cause.
    pub fn of_idle(cause: IdleCause) -> Vec<Line> {
        std::iter::once(Line::Idle(cause)).chain((cause == IdleCause::Unknown).then_some(Line::BetweenSteps)).collect()
    }

    /// The lines that slow transfers lengthen: their own, and the waiting of the ranks that meet theirs later.
    pub fn of_slow_transfers() -> Vec<Line> {
        let own = Line::of_parts(&[StepPart::Transfer, StepPart::Communication]);
        own.into_iter().chain([Line::Waiting(WaitCause::SlowLink)]).collect()
    }

    pub fn part(self) -> StepPart {
        match self {
            Line::Compute(_) => StepPart::Compute,
            Line::Transfer(_) => StepPart::Transfer,
            Line::Waiting(_) => StepPart::Waiting,
            Line::Communication => StepPart::Communication,
            Line::Idle(_) | Line::BetweenSteps => StepPart::Idle,
            Line::Unrecorded => StepPart::Unrecorded,
        }
    }

    /// Its stable name within its part.
    pub fn name(self) -> &'static str {
        match self {
            Line::Compute(category) => category.map_or("unknown", Category::word),
            Line::Transfer(dimension) => dimension.word(),
            Line::Waiting(cause) => cause.word(),
            Line::Communication => "exposed",
            Line::Idle(cause) => cause.word(),
            Line::BetweenSteps => "between-steps",
            Line::Unrecorded => "unrecorded",
        }
    }

    /// Its name for people, to be read under that of its part.
    pub fn label(self) -> Text {
        match self {
            Line::Compute(Some(category)) => category.label(),
            Line::Compute(None) => text!("Not split by category", "未按类别划分"),
            Line::Transfer(dimension) => dimension.label(),
            Line::Waiting(cause) => cause.label(),
            Line::Communication => text!("Transfer or waiting", "传输或等待"),
            Line::Idle(IdleCause::Unknown) => text!("Cause not recorded", "原因未记录"),
            Line::Idle(cause) => cause.label(),
            Line::BetweenSteps => text!("Between steps", "step 之间"),
            Line::Unrecorded => text!("Not in the files", "文件未覆盖"),
        }
    }
}

impl From<Line> for String {
    fn from(line: Line) -> String {
        format!("{}/{}", line.part().word(), line.name())
    }
}

impl TryFrom<String> for Line {
    type Error = String;

    fn try_from(text: String) -> Result<Line, String> {
        let named = |line: &Line| text.split_once('/') == Some((line.part().word(), line.name()));
        Line::all().find(named).ok_or_else(|| format!("{text} is no line of the step budget"))
    }
}

/// The time of one line in the job's mean step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ts_rs::TS)]
pub struct BudgetLine {
    pub line: Line,
    pub time_us: f64,
    /// The place, among the report's findings, of the one that claims the most of it.
    pub finding: Option<usize>,
}

/// The time of one line in one rank's mean step of one kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RankBudgetLine {
    pub kind: Option<StepKind>,
    pub line: Line,
    pub time_ns: f64,
}
