//! The options that every command has: which part of the files to open, and what the user knows about the job.

use std::ops::RangeInclusive;
use std::str::FromStr;

use npulens::Session;
use npulens::model::{Hints, ParallelSizes, StepKind, StepScope};
use npulens::session::Selection;

/// The largest job that can be stated.
const MAX_RANKS: u32 = 1_000_000;

#[derive(clap::Args)]
#[command(next_help_heading = "The job")]
pub struct JobOptions {
    /// Only these ranks, such as 0,4-7; the others are not read
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = range::<u32>)]
    ranks: Vec<RangeInclusive<u32>>,
    /// Only these steps, such as 3-5
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = range::<i32>)]
    steps: Vec<RangeInclusive<i32>>,
    /// Only steps of this kind: train, prefill, decode, mixed, warm-up or other
    #[arg(long)]
    kind: Option<StepKind>,
    /// Which of several runs, by a part of its path; by default the newest
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    /// How many ranks the job has, captured or not
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_RANKS)))]
    world_size: Option<u32>,
    /// The parallel sizes, such as tp=2,pp=2,dp=4; also cp and ep
    #[arg(long, value_name = "SIZES")]
    layout: Option<StatedLayout>,
}

impl JobOptions {
    pub fn selection(&self) -> Selection {
        Selection { run: self.run.clone(), ranks: self.ranks.clone() }
    }

    pub fn scope(&self) -> StepScope {
        StepScope { kind: self.kind, steps: self.steps.clone() }
    }

    /// What the session has been told, with what these options state.
    pub fn hints(&self, session: &Session) -> Result<Hints, String> {
        let mut hints = session.hints().clone();
        let captured = session.job().ranks.last().map_or(1, |rank| rank.id.saturating_add(1));
        let layout = self.layout.map(|layout| layout.sizes(self.world_size, captured)).transpose()?;
        let world_size = layout.and_then(|sizes| sizes.world).or(self.world_size);
        if let Some(size) = world_size.filter(|&size| size < captured) {
            return Err(format!("the job is stated to have {size} ranks, but the capture has a rank {}", captured - 1));
        }
        (hints.layout, hints.world_size) = (layout.or(hints.layout), world_size.or(hints.world_size));
        Ok(hints)
    }
}

/// `4` or `4-7`.
fn range<T: FromStr + PartialOrd>(text: &str) -> Result<RangeInclusive<T>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let ends = first.trim().parse().ok().zip(last.trim().parse().ok()).filter(|(first, last)| first <= last);
    ends.map(|(first, last)| first..=last).ok_or("expected numbers and rising ranges, such as 0,4-7")
}

/// The sizes in the order of [`StatedLayout::NAMES`].
#[derive(Clone, Copy, Default)]
struct StatedLayout([Option<u32>; 5]);

impl StatedLayout {
    const NAMES: [&str; 5] = ["tp", "cp", "pp", "ep", "dp"];

    /// A size that is left out is 1, but for `dp`, which takes the rest of the job.
    fn sizes(self, world_size: Option<u32>, captured: u32) -> Result<ParallelSizes, String> {
        let [tensor, context, pipeline, expert, _] = self.0.map(|size| size.unwrap_or(1));
        // Experts are spread over the other dimensions' ranks, and add none.
        let replica = tensor.saturating_mul(context).saturating_mul(pipeline);
        let data = self.0[4].unwrap_or(world_size.unwrap_or(captured).div_ceil(replica));
        match (replica.saturating_mul(data), world_size) {
            (world, _) if world > MAX_RANKS => Err(format!("--layout makes more than {MAX_RANKS} ranks")),
            (world, Some(size)) if world != size => Err(format!("--layout makes {world} ranks, not {size}")),
            (world, _) => Ok(ParallelSizes { tensor, pipeline, data, context, expert, world: Some(world) }),
        }
    }
}

impl FromStr for StatedLayout {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut layout = StatedLayout::default();
        let add = |part: &str| {
            let (name, size) = part.split_once('=')?;
            let place = Self::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name.trim()))?;
            let size = size.trim().parse().ok().filter(|size| (1..=MAX_RANKS).contains(size))?;
            layout.0[place].replace(size).is_none().then_some(())
        };
        text.split(',')
            .try_for_each(add)
            .ok_or("expected sizes such as tp=2,pp=2,dp=4, each of tp, cp, dp, pp, ep once")?;
        Ok(layout)
    }
}
