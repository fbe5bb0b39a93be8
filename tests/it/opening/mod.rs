//! Opening in parallel, in two passes and under a memory budget gives the answers of a plain opening.

use npulens::Session;
use npulens::export::vendor::Folder;
use npulens::files::{File, Tree};
use npulens::import::{CapturePlan, Pass, from_disk};
use npulens::model::encode;
use npulens::session::{Handover, Loader, Selection};
use npulens::simulate::{Fault, Format, Simulation, Spec};
use tempfile::TempDir;

use crate::support::*;

fn job() -> Simulation {
    let faults = vec![Fault::SlowKernels { rank: 2, share: 0.2 }];
    Simulation::run(Spec { data: 4, steps: 2, kernels_per_step: 60, faults, ..Spec::default() }).unwrap()
}

fn written(format: Format) -> (TempDir, Tree) {
    let folder = tempfile::tempdir().unwrap();
    let mut sink = Folder::create(folder.path(), &[] as &[&str]).unwrap().unsynced();
    job().write(format, &mut sink).unwrap();
    sink.finish().unwrap();
    let tree = from_disk(&[folder.path()]).unwrap();
    (folder, tree)
}

#[track_caller]
fn assert_same_answers(actual: &Session, expected: &Session) {
    for table in ["kernels", "host_calls", "tasks", "collectives", "steps", "findings"] {
        let query = format!("SELECT * FROM {table}");
        let rows = expected.query(&query).unwrap().rows;
        assert!(!rows.is_empty() && actual.query(&query).unwrap().rows == rows, "{table}");
    }
}

fn plan(tree: &Tree) -> Loader {
    Loader::plan(tree, Selection::default()).unwrap()
}

/// Reads a capture as another worker would, which has only its files.
fn hand_over(to: &mut Loader, index: usize, pass: Pass) {
    let planned = &to.captures()[index];
    let capture = CapturePlan::of(planned).capture_in(&planned.files.iter().cloned().collect()).unwrap();
    let handover = Handover::of(&capture, pass);
    let details = handover.details.iter().map(|detail| File::in_memory("", encode(detail))).collect();
    to.accept(index, &handover.summaries, details).unwrap();
}

#[test]
fn queries_are_complete_with_no_detail_in_memory() {
    for format in [Format::Text, Format::Raw] {
        let (_folder, tree) = written(format);
        assert_same_answers(&plan(&tree).within(0).finish().unwrap(), &Session::open(&tree).unwrap());
    }
}

#[test]
fn detail_whose_files_changed_is_refused_and_the_summaries_stay() {
    let (folder, tree) = written(Format::Tables);
    let session = plan(&tree).within(0).finish().unwrap();

    let table_of = |rank: u32| {
        let capture = session.job().rank(rank).unwrap().meta.folder.rsplit('/').next().unwrap();
        folder.path().join(capture).join("ASCEND_PROFILER_OUTPUT/kernel_details.csv")
    };
    std::fs::copy(table_of(2), table_of(1)).unwrap();
    std::fs::remove_file(table_of(3)).unwrap();
    for rank in [1, 3] {
        let error = session.query(&format!("SELECT MAX(dur_us) FROM kernels WHERE rank = {rank}")).unwrap_err();
        assert!(error.to_string().contains(&format!("files of rank {rank}")), "{error}");
    }
    assert_eq!(session.query("SELECT * FROM steps").unwrap().len(), 8);
    assert!(!session.query("SELECT name FROM kernels WHERE rank = 0").unwrap().is_empty());
}

#[test]
fn the_preview_names_the_slow_rank_and_the_whole_session_gives_everything() {
    let (_folder, tree) = written(Format::Text);
    let mut loader = plan(&tree);
    for index in [3, 1, 0, 2] {
        assert!(loader.preview().is_none(), "a preview is of all ranks or of none");
        hand_over(&mut loader, index, Pass::Preview);
    }
    let preview = loader.preview().unwrap();
    assert_eq!(finding(&preview, "slow-rank").unwrap().ranks, [2]);
    let detail = preview.detail(0).unwrap();
    assert!(!detail.kernels.is_empty() && detail.host_calls.is_empty());

    (0..4).for_each(|index| hand_over(&mut loader, index, Pass::Whole));
    let (full, plain) = (loader.finish().unwrap(), Session::open(&tree).unwrap());
    assert_same_answers(&full, &plain);
    assert!(full.files().eq(plain.files()));
}

#[test]
fn a_table_that_vanishes_behind_the_first_findings_keeps_its_rows() {
    let (folder, tree) = written(Format::Text);
    let mut loader = plan(&tree);
    (0..4).for_each(|index| hand_over(&mut loader, index, Pass::Preview));
    let first = loader.preview().unwrap();

    let capture = first.job().ranks[2].meta.folder.rsplit('/').next().unwrap();
    for name in ["kernel_details.csv", "trace_view.json"] {
        std::fs::remove_file(folder.path().join(capture).join("ASCEND_PROFILER_OUTPUT").join(name)).unwrap();
    }
    (0..4).for_each(|index| hand_over(&mut loader, index, Pass::Whole));
    let full = loader.finish().unwrap();
    assert_eq!(full.detail(2).unwrap().kernels.len(), first.detail(2).unwrap().kernels.len());
    assert_eq!(notice(&full, "unreadable-capture").unwrap().rank, Some(2));
}

#[test]
fn finishing_reads_what_only_a_preview_has_covered() {
    let (_folder, tree) = written(Format::Text);
    let mut loader = plan(&tree);
    (0..4).for_each(|index| hand_over(&mut loader, index, if index < 2 { Pass::Preview } else { Pass::Whole }));
    assert_same_answers(&loader.finish().unwrap(), &Session::open(&tree).unwrap());
}

#[test]
fn a_capture_that_ends_its_reader_costs_only_itself() {
    let (_folder, tree) = written(Format::Tables);
    let mut loader = plan(&tree);
    (0..3).for_each(|index| hand_over(&mut loader, index, Pass::Whole));
    loader.lose(3);
    let session = loader.finish().unwrap();
    assert_eq!(session.job().rank_ids(), [0, 1, 2]);
    assert!(notice(&session, "unreadable-capture").unwrap().file.as_ref().unwrap().ends_with("_ascend_pt"));
}

#[test]
fn a_copy_that_the_browser_dropped_is_read_from_the_capture() {
    let (_folder, tree) = written(Format::Text);
    let mut loader = plan(&tree);
    for index in 0..4 {
        let summaries = Handover::of(&loader.captures()[index], Pass::Whole).summaries;
        loader.accept(index, &summaries, vec![File::in_memory("", [])]).unwrap();
    }
    assert_same_answers(&loader.finish().unwrap(), &Session::open(&tree).unwrap());
}
