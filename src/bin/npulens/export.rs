//! `npulens export`.

use std::path::PathBuf;
use std::process::ExitCode;

use npulens::export::vendor::Folder;
use npulens::model::Lang;

use crate::{Outcome, input, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Folders, files, archives or bundles of one job
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder that gets a `rank<N>` folder for each rank; it must lie outside the inputs
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub fn run(args: &Args) -> Outcome {
    let session = input::open(&args.paths, Lang::En)?;
    let mut folder = Folder::create(&args.output, &args.paths)?;
    session.export(&mut folder)?;
    folder.finish()?;
    let place = terminal::plain(&args.output.to_string_lossy());
    eprintln!("Exported {} to {place}", npulens::model::ranks_text(&session.job().rank_ids()));
    Ok(ExitCode::SUCCESS)
}
