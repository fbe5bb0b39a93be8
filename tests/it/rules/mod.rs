//! The strategy, transport and static-memory rules, each firing and staying quiet.

mod advice;
mod hostile;
mod reference;
mod static_memory;
mod steps;
mod strategy;
mod transport;

use npulens::model::*;

use crate::support::EPOCH;

/// A rank whose work is given in nanoseconds from the capture's start.
pub struct Sketch(pub Profile);

impl Sketch {
    pub fn rank(id: u32) -> Sketch {
        let mut profile = Profile::default();
        profile.rank.meta.recorded_rank = Some(id);
        Sketch(profile)
    }

    pub fn kernel(mut self, name: &str, start: Ns, dur_ns: Ns) -> Sketch {
        let name = self.0.rank.strings.intern(name);
        self.0.detail.kernels.push(Kernel {
            name,
            op_type: name,
            start_ns: EPOCH + start,
            dur_ns,
            ..Kernel::default()
        });
        self
    }

    pub fn collective(self, op_type: &str, start: Ns, dur_ns: Ns) -> Sketch {
        self.collective_with(op_type, start, dur_ns, Collective::default())
    }

    pub fn collective_with(mut self, op_type: &str, start: Ns, dur_ns: Ns, rest: Collective) -> Sketch {
        let rank = &mut self.0.rank;
        let name = rank.strings.intern(&format!("hcom_{op_type}__007_{}_1", rank.collectives.len()));
        let op_type = rank.strings.intern(op_type);
        rank.collectives.push(Collective { name, op_type, group_id: Some(7), start_ns: EPOCH + start, dur_ns, ..rest });
        self
    }

    pub fn with(mut self, change: impl FnOnce(&mut Rank)) -> Sketch {
        change(&mut self.0.rank);
        self
    }
}

pub fn open(ranks: impl IntoIterator<Item = Sketch>) -> npulens::Session {
    npulens::Session::from_profiles(ranks.into_iter().map(|sketch| sketch.0).collect())
}
