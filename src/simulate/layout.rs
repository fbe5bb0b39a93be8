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
}

impl Dimension {
    pub const ALL: [Dimension; 4] = [Dimension::World, Dimension::Tensor, Dimension::Data, Dimension::Pipeline];

    /// Megatron's word for it.
    pub fn role(self) -> &'static str {
        match self {
            Dimension::World => "default_group",
            Dimension::Tensor => "tp",
            Dimension::Data => "dp",
            Dimension::Pipeline => "pp",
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
            Dimension::Data => (spec.tensor, spec.data),
            Dimension::Pipeline => (spec.tensor * spec.data, spec.pipeline),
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

    pub fn within_one_host(self, spec: &Spec) -> bool {
        spec.host_of(self.first) == spec.host_of(self.member(self.size - 1))
    }

    /// PyTorch numbers the groups of a job in the order in which they are made.
    pub fn name(self, spec: &Spec) -> String {
        format!("group_name_{}", self.dimension as u32 * spec.ranks() + self.first)
    }
}

/// The groups of one rank, in the order of [`Dimension::ALL`].
#[derive(Clone, Copy)]
pub struct Teams(pub [(GroupId, Team); 4]);

impl Teams {
    pub fn of(spec: &Spec, rank: u32) -> Teams {
        let teams = Dimension::ALL.map(|dimension| Team::of(spec, dimension, rank));
        Teams(teams.map(|team| (group_hash(&team.name(spec)), team)))
    }

    pub fn get(&self, id: Option<GroupId>) -> Team {
        self.0.iter().find(|(known, _)| Some(*known) == id).expect("a rank is in its groups").1
    }
}
