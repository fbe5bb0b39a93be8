//! The captures of formats that do not lie in a profiler's folders.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{folders_up, layout};
use crate::import::Capture;
use crate::import::formats::{Grouping, Input};

/// Adds `inputs` to `captures`, as captures of their own or to those that they belong to.
pub fn add(inputs: Vec<Input>, captures: &mut Vec<Capture>) {
    let (attached, alone): (Vec<_>, Vec<_>) =
        inputs.into_iter().partition(|input| matches!(input.format.grouping, Grouping::Attached));
    let mut groups: BTreeMap<(String, usize), Vec<Input>> = BTreeMap::new();
    for input in alone {
        let key = if let Grouping::Folder(top) = input.format.grouping { top(&input.file) } else { &input.file.path };
        groups.entry((key.to_owned(), input.format.position())).or_default().push(input);
    }
    captures.extend(groups.into_iter().map(|((folder, _), inputs)| capture_of(folder, inputs)));

    let mut at_or_beside: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, capture) in captures.iter().enumerate().filter(|(_, capture)| !capture.is_cluster_result()) {
        for folder in folders_up(&capture.folder).take(2) {
            at_or_beside.entry(folder.to_owned()).or_default().push(index);
        }
    }
    for input in attached {
        let folder = input.file.folder();
        let is_around =
            |top: &str| at_or_beside.get(top).filter(|near| near.iter().any(|&it| captures[it].folder == top));
        let near = at_or_beside.get(folder).or_else(|| folders_up(folder).find_map(is_around));
        let has_its_rank = |&index: &usize| {
            let rank = captures[index].named_rank().or(layout::rank_of_folder(&captures[index].folder));
            input.rank.is_none() || rank.is_none() || rank == input.rank
        };
        let owner = near.into_iter().flatten().copied().filter(has_its_rank).exactly_one().ok();
        match owner.filter(|&index| captures[index].inputs_of(input.format).next().is_none()) {
            Some(index) => {
                captures[index].files.push(input.file.clone());
                captures[index].inputs.push(input);
            }
            None => captures.push(capture_of(input.file.path.clone(), vec![input])),
        }
    }
}

fn capture_of(folder: String, inputs: Vec<Input>) -> Capture {
    Capture { folder, files: inputs.iter().map(|input| input.file.clone()).collect(), inputs, ..Capture::default() }
}
