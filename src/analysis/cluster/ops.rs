//! Every rank's exchanges in one form, whether they are collectives or kernels that communicate.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::groups::{JobGroup, group_of, index_of};
use crate::model::{Ns, Rank, Sym, is_point_to_point};

/// How the members of an exchange depend on each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CommForm {
    /// All members end together.
    Symmetric,
    /// Members may end apart, as in a broadcast.
    Rooted,
    Send,
    Receive,
    /// Sends and receives at once.
    Batch,
    /// A kernel that communicates.
    Fused,
}

impl CommForm {
    fn of(op_type: &str) -> CommForm {
        match op_type.to_ascii_lowercase().as_str() {
            "send" => CommForm::Send,
            "receive" | "recv" => CommForm::Receive,
            "broadcast" | "reduce" | "scatter" | "gather" => CommForm::Rooted,
            _ if is_point_to_point(op_type) => CommForm::Batch,
            _ => CommForm::Symmetric,
        }
    }

    pub fn is_point_to_point(self) -> bool {
        matches!(self, CommForm::Send | CommForm::Receive | CommForm::Batch)
    }
}

/// One exchange on one rank. Times are on that rank's clock.
#[derive(Clone, Copy, Debug)]
pub(super) struct CommOp {
    pub start: Ns,
    pub end: Ns,
    pub form: CommForm,
    /// Its type, as an index into [`CommOps::kinds`].
    pub kind: usize,
    /// Its row among the rank's collectives and the index of its group; a fused kernel has neither.
    pub row: Option<usize>,
    pub group: Option<usize>,
    /// How many of its type came before it in its group and step.
    pub ordinal: u32,
    /// The index of its match.
    pub matched: Option<usize>,
    /// Until the last captured member arrived.
    pub wait: Ns,
    /// For a fused kernel with members absent: until the last of all arrived.
    pub estimated_wait: Option<Ns>,
}

impl CommOp {
    pub fn duration(&self) -> Ns {
        self.end - self.start
    }
}

/// An index into the job's ranks and one into that rank's exchanges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CommOpRef {
    pub rank: usize,
    pub op: usize,
}

#[derive(Debug, Default)]
pub(super) struct CommOps {
    /// By rank, then by start.
    pub by_rank: Vec<Vec<CommOp>>,
    pub kinds: IndexSet<String>,
}

/// Some of one rank's exchanges, by start.
pub(super) struct CommSeries {
    pub rank: usize,
    pub ops: Vec<usize>,
}

impl CommSeries {
    pub fn refs(&self) -> impl ExactSizeIterator<Item = CommOpRef> + Clone + '_ {
        self.ops.iter().map(|&op| CommOpRef { rank: self.rank, op })
    }
}

impl CommOps {
    pub fn of(ranks: &[Rank], groups: &[JobGroup]) -> CommOps {
        let mut kinds = IndexSet::new();
        let by_rank = ranks.iter().map(|rank| rank_ops(rank, groups, &mut kinds)).collect();
        CommOps { by_rank, kinds }
    }

    /// The exchanges for which `key` gives a value, by that value and then by rank.
    pub fn series<K: Ord>(&self, key: impl Fn(usize, &CommOp) -> Option<K>) -> BTreeMap<K, Vec<CommSeries>> {
        let mut all: BTreeMap<K, Vec<CommSeries>> = BTreeMap::new();
        for (rank, ops) in self.by_rank.iter().enumerate() {
            for (index, key) in ops.iter().enumerate().filter_map(|(index, op)| Some((index, key(rank, op)?))) {
                let members = all.entry(key).or_default();
                match members.last_mut().filter(|series| series.rank == rank) {
                    Some(series) => series.ops.push(index),
                    None => members.push(CommSeries { rank, ops: vec![index] }),
                }
            }
        }
        all
    }
}

fn rank_ops(rank: &Rank, groups: &[JobGroup], kinds: &mut IndexSet<String>) -> Vec<CommOp> {
    let mut known: FxHashMap<Sym, (usize, CommForm)> = FxHashMap::default();
    let mut op = |op_type: Sym, start: Ns, duration: Ns| {
        let name = &rank.strings[op_type];
        let (kind, form) =
            *known.entry(op_type).or_insert_with(|| (kinds.insert_full(name.into()).0, CommForm::of(name)));
        CommOp {
            start,
            end: start + duration.max(0),
            form,
            kind,
            row: None,
            group: None,
            ordinal: 0,
            matched: None,
            wait: 0,
            estimated_wait: None,
        }
    };
    let mut ops = Vec::with_capacity(rank.collectives.len() + rank.digest.work.fused.len());
    let mut counts: FxHashMap<_, u32> = FxHashMap::default();
    for (row, collective) in rank.collectives.iter().enumerate() {
        let group = index_of(groups, group_of(rank, row));
        let count = counts.entry((collective.step, group, collective.op_type)).or_default();
        let ordinal = std::mem::replace(count, *count + 1);
        ops.push(CommOp {
            row: Some(row),
            group,
            ordinal,
            ..op(collective.op_type, collective.start_ns, collective.dur_ns)
        });
    }
    for kernel in rank.digest.work.fused.iter() {
        ops.push(CommOp { form: CommForm::Fused, ..op(kernel.op_type, kernel.start_ns, kernel.dur_ns) });
    }
    ops.sort_by_key(|op| op.start);
    ops
}

impl Index<CommOpRef> for CommOps {
    type Output = CommOp;

    fn index(&self, at: CommOpRef) -> &CommOp {
        &self.by_rank[at.rank][at.op]
    }
}

impl IndexMut<CommOpRef> for CommOps {
    fn index_mut(&mut self, at: CommOpRef) -> &mut CommOp {
        &mut self.by_rank[at.rank][at.op]
    }
}
