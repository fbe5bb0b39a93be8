//! A capture as one worker describes it to another, which so need not search the whole drop again.

use serde::{Deserialize, Serialize};

use super::Capture;
use super::formats::{FORMATS, Input};
use crate::files::Tree;

#[derive(Serialize, Deserialize)]
pub struct CapturePlan {
    folder: String,
    rank: Option<u32>,
    /// Paths and sizes.
    files: Vec<(String, u64)>,
    inputs: Vec<PlannedInput>,
    spares: Vec<PlannedInput>,
}

#[derive(Serialize, Deserialize)]
struct PlannedInput {
    path: String,
    /// Its place in [`FORMATS`].
    format: usize,
    rank: Option<u32>,
}

impl CapturePlan {
    pub fn of(capture: &Capture) -> CapturePlan {
        let planned =
            |it: &Input| PlannedInput { path: it.file.path.clone(), format: it.format.position(), rank: it.rank };
        CapturePlan {
            folder: capture.folder.clone(),
            rank: capture.rank,
            files: capture.files.iter().map(|file| (file.path.clone(), file.size)).collect(),
            inputs: capture.inputs.iter().map(planned).collect(),
            spares: capture.spares.iter().map(planned).collect(),
        }
    }

    /// The capture in a tree whose archives are open; none unless all its files are there as they were.
    pub fn capture_in(&self, tree: &Tree) -> Option<Capture> {
        let file = |path: &String| Some(&tree.files()[tree.files().binary_search_by(|it| it.path.cmp(path)).ok()?]);
        let input = |planned: &PlannedInput| {
            let (file, format) = (file(&planned.path)?, *FORMATS.get(planned.format)?);
            let named = Input::named(file).filter(|input| input.format == format);
            Some(Input { rank: planned.rank, ..named.unwrap_or_else(|| Input::plain(file, format)) })
        };
        let files = self.files.iter().map(|(path, size)| file(path).filter(|file| file.size == *size).cloned());
        Some(Capture {
            folder: self.folder.clone(),
            rank: self.rank,
            files: files.collect::<Option<_>>()?,
            inputs: self.inputs.iter().map(input).collect::<Option<_>>()?,
            spares: self.spares.iter().map(input).collect::<Option<_>>()?,
            packed: None,
        })
    }
}
