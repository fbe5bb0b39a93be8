//! The communication groups of a job.

use super::Spec;
use crate::model::{GroupId, group_hash};

/// What a group spans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    World,
    Tensor,
    Data,
    Pipeline,
    Context,
    Expert,
}

impl Dimension {
    pub const ALL: [Dimension; 6] = [
        Dimension::World,
        Dimension::Tensor,
        Dimension::Data,
        Dimension::Pipeline,
        Dimension::Context,
        Dimension::Expert,
    ];

    /// Megatron's word for it.
    pub fn role(self) -> &'static str {
        match self {
            Dimension::World => "default_group",
            Dimension::Tensor => "tp",
            Dimension::Data => "dp",
            Dimension::Pipeline => "pp",
            Dimension::Context => "cp",
            Dimension::Expert => "ep",
        }
    }
}

/// Evenly spaced ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Team {
    pub dimension: Dimension,
    pub first: u32,
    pub stride: u32,
    pub size: u32,
}

impl Team {
    /// The group of that dimension which `rank` is in.
    pub fn of(spec: &Spec, dimension: Dimension, rank: u32) -> Team {
        let (stride, size) = match dimension {
            Dimension::World => (1, spec.ranks()),
            Dimension::Tensor => (1, spec.tensor),
            Dimension::Data => (spec.tensor, spec.context * spec.data),
            Dimension::Pipeline => (spec.ranks_per_stage(), spec.pipeline),
            Dimension::Context => (spec.tensor, spec.context),
            Dimension::Expert => (1, spec.expert),
        };
        Team { dimension, first: rank - rank / stride % size * stride, stride, size }
    }

    pub fn member(self, position: u32) -> u32 {
        self.first + position * self.stride
    }

    pub fn members(self) -> impl Iterator<Item = u32> {
        (0..self.size).map(move |position| self.member(position))
    }

    pub fn position(self, rank: u32) -> u32 {
        (rank - self.first) / self.stride
    }

    /// The member after `rank`, or before it, round the ring.
    pub fn neighbour(self, rank: u32, forwards: bool) -> u32 {
        self.member((self.position(rank) + if forwards { 1 } else { self.size - 1 }) % self.size)
    }

    pub fn within_one_host(self, spec: &Spec) -> bool {
        spec.host_of(self.first) == spec.host_of(self.member(self.size - 1))
    }

    /// PyTorch numbers the groups of a job in the order in which they are made.
    pub fn name(self, spec: &Spec) -> String {
        format!("group_name_{}", self.dimension as u32 * spec.ranks() + self.first)
    }
}

/// The groups of one rank, in the order of [`Dimension::ALL`].
#[derive(Clone)]
pub struct Teams(pub Vec<(GroupId, Team)>);

impl Teams {
    pub fn of(spec: &Spec, rank: u32) -> Teams {
        let teams = Dimension::ALL.map(|dimension| Team::of(spec, dimension, rank));
        let exists = |team: &Team| team.size > 1 || !matches!(team.dimension, Dimension::Context | Dimension::Expert);
        Teams(teams.into_iter().filter(exists).map(|team| (group_hash(&team.name(spec)), team)).collect())
    }

    pub fn get(&self, id: Option<GroupId>) -> Team {
        self.0.iter().find(|(known, _)| Some(*known) == id).expect("a rank is in its groups").1
    }
}
