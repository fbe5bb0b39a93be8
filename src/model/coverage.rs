//! The steps that a rank's files cover only in part.

use super::{Rank, table, words};

words! {
    /// What the files lack of a step.
    Lack {
        /// Some kernels, and with them the step's totals.
        Kernels = "kernels",
        /// Some kernels, whose time the step table still has.
        KernelRows = "kernel-rows",
        Collectives = "collectives",
        /// Its row of the step table, which no kernels can replace.
        StepRow = "step-row",
        /// Its row of the step table, which was made again from the kernels.
        RebuiltStepRow = "rebuilt-step-row",
        /// All device work from some moment on.
        End = "end",
    }
}

impl Lack {
    /// Whether the step can no longer be set beside the same step of other ranks.
    pub fn spoils_comparison(self) -> bool {
        !matches!(self, Lack::KernelRows | Lack::RebuiltStepRow)
    }
}

table! {
    /// One step that one of a rank's sources does not cover whole.
    IncompleteStep in IncompleteSteps {
        /// The step.
        step: Option<i32>,
        /// What is missing.
        lacks: Lack,
    }
}

impl Rank {
    /// Whether all its steps can be set beside those of other ranks. If not, it counts as a rank that was not captured.
    pub fn is_comparable(&self) -> bool {
        !self.digest.incomplete.lacks.iter().any(|lack| lack.spoils_comparison())
    }

    /// Whether its collectives can be matched with those of other ranks.
    pub fn has_whole_collectives(&self) -> bool {
        !self.collectives.is_empty() && self.is_comparable()
    }
}
