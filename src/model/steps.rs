//! Steps and how their time divides.

use super::{Ns, StepKind, Sym, table};

table! {
    /// One step of one rank.
    Step in Steps {
        /// The step's number; NULL where the capture marks no steps.
        step: Option<i32>,
        /// When its first device work began.
        start_ns: Option<Ns>,
        /// Its length: `compute_us + exposed_comm_us + free_us`, and any `unrecorded_us`.
        span_ns: Ns => span_us / 1e3,
        /// Time in which any kernel ran.
        compute_ns: Ns => compute_us / 1e3,
        /// Time in which any collective ran.
        comm_ns: Ns => comm_us / 1e3,
        /// Communication with no kernel running.
        exposed_comm_ns: Ns => exposed_comm_us / 1e3,
        /// Communication hidden under kernels.
        overlapped_ns: Ns => overlapped_us / 1e3,
        /// Time in which the device did neither.
        free_ns: Ns => free_us / 1e3,
        /// The sum of its collectives' `wait_us`.
        wait_ns: Option<Ns> => wait_us / 1e3,
        /// The sum of its collectives' `transfer_us`.
        transfer_ns: Option<Ns> => transfer_us / 1e3,
        /// From the host's start of the step to its first device work; outside the span.
        preparing_ns: Option<Ns> => preparing_us / 1e3,
        /// Whether the step was found from the repeating kernel sequence rather than marked.
        inferred: bool,
        /// `train`, `prefill`, `decode`, `mixed`, `warm-up` or `other`; NULL without kernels.
        kind: Option<StepKind>,
        /// The tokens that went through its first layer, padding included; NULL without shapes.
        tokens: Option<u32>,
        /// The share of its kernels that were replayed from a graph.
        graph_ratio: Option<f64>,
        /// A pause at its end in which a server had no request. `span_us` and `free_us` may hold it; the report does not.
        pause_ns: Option<Ns> => pause_us / 1e3,
        /// NULL for a whole step. For one that the files cover only in part, the time of its span that they leave open.
        unrecorded_ns: Option<Ns> => unrecorded_us / 1e3,
    }
    internal {
        /// Its kind as this rank alone shows it, by which the rank's kernel totals are kept.
        own_kind: Option<StepKind>,
        /// What was taken out of `span_ns` and `free_ns` for a pause.
        paused_in_span_ns: Option<Ns>,
    }
}

impl Steps {
    /// The steps with the vendor's figures, which know no pauses. Queries and the vendor's files show these.
    pub fn as_recorded(&self) -> impl Iterator<Item = Step> {
        self.iter().map(|step| {
            let with_pause = |time_ns: Ns| time_ns.saturating_add(step.paused_in_span_ns.unwrap_or(0));
            Step { span_ns: with_pause(step.span_ns), free_ns: with_pause(step.free_ns), ..step }
        })
    }
}

table! {
    /// The window of one step, as the framework or the graph marked it.
    StepMark in StepMarks {
        /// The step's number.
        step: i32,
        /// The graph that ran, in graph mode.
        model_id: Option<u32>,
        /// Device work that starts from here on belongs to the step.
        start_ns: Ns,
        /// The end of the window.
        end_ns: Ns,
        /// When the host began the step; NULL if the device timed the step itself.
        host_start_ns: Option<Ns>,
        /// Whether the step was found from the repeating kernel sequence rather than marked.
        inferred: bool,
    }
}

table! {
    /// A communication operator of a static graph, timed by the step-trace marks around it.
    GraphComm in GraphComms {
        /// The graph.
        model_id: u32,
        /// The iteration, as in its step mark.
        step: i32,
        /// The operator's type; `Receive` is pipeline waiting.
        op_type: Sym as Term,
        /// The opening mark.
        start_ns: Ns,
        /// The closing mark.
        end_ns: Ns,
    }
}

table! {
    /// One step of one model on one rank, split as the parallel-strategy checks need it.
    ParallelStep in ParallelSteps {
        /// The graph; NULL outside graph mode.
        model_id: Option<u32>,
        /// The step's number.
        step: Option<i32>,
        /// The step's length.
        step_ns: Ns => step_us / 1e3,
        /// Time in which any kernel ran.
        computation_ns: Ns => computation_us / 1e3,
        /// Communication with no kernel running.
        pure_comm_ns: Ns => pure_comm_us / 1e3,
        /// Time in which any communication operator ran.
        comm_ns: Ns => comm_us / 1e3,
        /// The gaps between the first and the last communication operator.
        interval_ns: Option<Ns> => interval_us / 1e3,
        /// The part of `pure_comm_us` spent waiting for another pipeline stage.
        receive_ns: Option<Ns> => receive_us / 1e3,
        /// The rest of `pure_comm_us`.
        other_comm_ns: Option<Ns> => other_comm_us / 1e3,
        /// `step_us` without `pure_comm_us`.
        stage_ns: Ns => stage_us / 1e3,
        /// The number of communication operators.
        comm_ops: Option<u32>,
    }
}
