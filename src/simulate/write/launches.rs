//! A simulated rank's device tasks, each with the kernel or the part of a collective that it is.

use std::collections::BTreeMap;

use crate::model::{Collective, CommTask, Kernel, Profile, Task};
use crate::simulate::record::COMPUTE_STREAM;

/// What a device task does.
#[derive(Clone, Copy)]
pub enum TaskContent {
    Compute(Kernel),
    /// `index` counts the tasks of the collective.
    Communicate {
        op: Collective,
        part: CommTask,
        index: u32,
    },
}

#[derive(Clone, Copy)]
pub struct Launch {
    pub task: Task,
    pub stream: u16,
    pub id: u16,
    pub content: TaskContent,
    /// Set if the stream's task ids wrapped just before, to the number of times that they have.
    pub flip: Option<u16>,
    /// Whether it is the last task of a collective.
    pub ends_collective: bool,
}

/// The simulator records tasks, kernels, collectives and their parts all in the order of their launches.
pub fn launches(Profile { rank, detail }: &Profile) -> impl Iterator<Item = Launch> + '_ {
    let (mut kernels, mut parts) = (detail.kernels.iter(), detail.comm_tasks.iter().peekable());
    let mut collectives = rank.collectives.iter();
    let mut current: Option<(Collective, u32)> = None;
    let mut streams: BTreeMap<u16, (u16, u16)> = BTreeMap::new();
    detail.tasks.iter().map_while(move |task| {
        let content = if task.stream == Some(COMPUTE_STREAM) {
            TaskContent::Compute(kernels.next()?)
        } else {
            let part = parts.next()?;
            let (op, index) = match current {
                Some((op, index)) if (op.name, op.group_id) == (part.collective, part.group_id) => (op, index + 1),
                _ => (collectives.next()?, 0),
            };
            current = Some((op, index));
            TaskContent::Communicate { op, part, index }
        };
        let (stream, id) = (task.stream? as u16, task.task? as u16);
        let (last_id, flips) = streams.entry(stream).or_default();
        let wrapped = id < std::mem::replace(last_id, id);
        *flips += u16::from(wrapped);
        let ends_collective = matches!(content, TaskContent::Communicate { op, .. }
            if parts.peek().is_none_or(|next| (op.name, op.group_id) != (next.collective, next.group_id)));
        Some(Launch { task, stream, id, content, flip: wrapped.then_some(*flips), ends_collective })
    })
}
