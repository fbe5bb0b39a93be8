//! Opens the paths of a command and tells of what was wrong with them.

use std::error::Error;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use chrono::DateTime;
use npulens::model::{Lang, Notice, format_duration, ranks_text};
use npulens::session::{Loader, OpenError};
use npulens::{Session, import, text};

use crate::options::JobOptions;
use crate::progress;
use crate::terminal::plain;

/// A large damaged job can have thousands; the `notices` table has them all.
const MAX_NOTICES: usize = 50;
const MAX_LISTED_RUNS: usize = 20;
/// What all the listed runs together may cost to learn their step lengths.
const MAX_BYTES_FOR_STEPS: u64 = 1 << 30;

/// Opens `paths` as one job, whose report is about the steps that `options` name. Notices go to standard error.
pub fn open(paths: &[PathBuf], options: &JobOptions, lang: Lang) -> Result<Session, Box<dyn Error>> {
    let mut session = read(paths, options, lang)?;
    state(&mut session, options)?;
    if options.scope() != *session.scope() {
        session.set_scope(options.scope()).map_err(|error| plain(error.0.get(lang)))?;
    }
    print_notices(&session.report().notices, lang);
    Ok(session)
}

/// The same for a command that gives out tables, which then hold no other steps.
pub fn open_tables(paths: &[PathBuf], options: &JobOptions) -> Result<Session, Box<dyn Error>> {
    let mut session = read(paths, options, Lang::En)?;
    narrow(&mut session, options)?;
    print_notices(&session.report().notices, Lang::En);
    Ok(session)
}

pub fn narrow(session: &mut Session, options: &JobOptions) -> Result<(), Box<dyn Error>> {
    state(session, options)?;
    Ok(session.keep_only(options.scope())?)
}

pub fn plan(paths: &[PathBuf], options: &JobOptions, lang: Lang) -> Result<Loader, Box<dyn Error>> {
    let find = || import::from_disk(paths).map(|tree| Loader::plan(&tree, options.selection()));
    Ok(progress::during(|| "Looking for captures".into(), find)?.map_err(|error| explain(&error, lang))?)
}

fn read(paths: &[PathBuf], options: &JobOptions, lang: Lang) -> Result<Session, Box<dyn Error>> {
    let loader = plan(paths, options, lang)?;
    if loader.runs().len() > 1 && options.selection().run.is_none() {
        let lines = progress::during(|| "Looking at the runs".into(), || list_runs(&loader, lang));
        lines.iter().for_each(|line| eprintln!("{}", plain(line)));
    }
    let (done, total) = (AtomicUsize::new(0), loader.captures().len());
    let status = || match done.load(Ordering::Relaxed) {
        done if done < total => format!("Reading capture {} of {total}", done + 1),
        _ => "Analysing".into(),
    };
    let finish = || loader.finish_reporting(&|_| _ = done.fetch_add(1, Ordering::Relaxed));
    Ok(progress::during(status, finish).map_err(|error| explain(&error, lang))?)
}

fn state(session: &mut Session, options: &JobOptions) -> Result<(), String> {
    let hints = options.hints(session)?;
    if hints != *session.hints() {
        session.set_hints(hints);
    }
    Ok(())
}

/// The step is that of a run's first capture.
fn list_runs(loader: &Loader, lang: Lang) -> Vec<String> {
    let (count, listed) = (loader.runs().len(), loader.runs().len().min(MAX_LISTED_RUNS));
    let heading = text!(
        "{count} runs, newest first (start, step, ranks, path); choose one with --run and a part of its path:",
        "共 {count} 次采集，从新到旧（开始时间、step、Rank、路径）；可用 --run 加路径的一部分来选择："
    );
    let lines = loader.runs()[..listed].iter().enumerate().map(|(index, (run, captures))| {
        let start = run.start_ms.and_then(|ms| DateTime::from_timestamp((ms / 1e3) as i64, 0));
        let start = start.map_or("?".into(), |time| time.to_string());
        let step = loader.step_us_of_run(index, MAX_BYTES_FOR_STEPS / listed as u64);
        let step = step.map_or("?".into(), |us| format_duration(us * 1e3));
        let unranked = captures.len();
        let ranks = if run.ranks.is_empty() {
            text!("{unranked} unranked", "{unranked} 个无编号")
        } else {
            ranks_text(&run.ranks)
        };
        format!("  {start:23}  {step:>8}  {:14}  {}", ranks.get(lang), run.name())
    });
    [heading.get(lang).to_owned()].into_iter().chain(lines).chain((count > listed).then(|| "  …".into())).collect()
}

/// Prints the notices of a failed opening, and returns its message.
pub fn explain(error: &OpenError, lang: Lang) -> String {
    print_notices(&error.notices, lang);
    plain(error.message.get(lang))
}

pub fn print_notices(notices: &[Notice], lang: Lang) {
    for notice in notices.iter().take(MAX_NOTICES) {
        let file = notice.file.as_ref().map_or(String::new(), |file| format!("{file}: "));
        eprintln!("{}", plain(&format!("notice [{}] {file}{}", notice.kind, notice.message.get(lang))));
    }
    if notices.len() > MAX_NOTICES {
        eprintln!("… and {} more: npulens sql \"SELECT * FROM notices\" PATH", notices.len() - MAX_NOTICES);
    }
}
