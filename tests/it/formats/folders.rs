//! Which files make a rank, and which ranks make a run.

use std::path::Path;

use npulens::Session;
use npulens::files::{File, Tree};
use npulens::import::{self, Log, Pass};
use npulens::model::FileState;

use super::samples::*;
use crate::support::*;

#[test]
fn nothing_readable_gets_a_plain_message() {
    let photo = file("holiday/IMG_0042.jpg", b"\xff\xd8\xff\xe0");
    let empty = |name: &str| file(name, "");
    assert!(refusal([]).starts_with("The folder is empty."));
    assert!(refusal([photo.clone()]).starts_with("IMG_0042.jpg holds no Ascend profile data."));
    assert!(refusal([photo, file("a.csv", "x,y\n1,2\n")]).starts_with("None of the 2 files"));
    assert!(refusal([empty("op_summary.csv"), empty("trace_view.json")]).contains("2 files are empty"));
    assert!(
        refusal([file("communication.json", &COMMUNICATION[..90])])
            .contains("communication.json is cut off at byte 90")
    );
    assert!(
        refusal([file("analysis.db", "not a database, but long enough".repeat(9))])
            .contains("analysis.db could not be read")
    );
}

#[test]
fn one_damaged_rank_leaves_the_others_open() {
    let garbled = capture("b", 1, 0).into_iter().map(|whole| file(&whole.path, b"\x00\xff\x13garbage"));
    let session = open_files([capture("a", 0, 0), garbled.collect(), capture("c", 2, 0)].concat());
    assert_eq!((rank_ids(&session), kernels(&session, 2)), (vec![0, 2], sample_kernels()));
    let damaged: Vec<_> = session.files().filter(|file| file.state == FileState::Damaged).collect();
    assert!(damaged.len() >= 2 && damaged.iter().all(|file| file.path.starts_with("b/")));
}

#[test]
fn ranks_without_a_record_are_numbered_in_folder_order() {
    let session =
        open_files(["w10", "w9", "deep/er/w"].map(|folder| file(&format!("{folder}/op_summary.csv"), KERNEL_TABLE)));
    let folders: Vec<_> = session.job().ranks.iter().map(|rank| &*rank.meta.folder).collect();
    assert_eq!(folders, ["deep/er/w", "w9", "w10"]);
}

#[test]
fn loose_files_are_told_by_content_and_sorted_by_the_rank_in_their_names() {
    let session = open_files([file("rank3_kernels.csv", KERNEL_TABLE), file("Kernels of rank 5.CSV", KERNEL_TABLE)]);
    assert_eq!((rank_ids(&session), kernels(&session, 5)), (vec![3, 5], sample_kernels()));

    let session = open_files([file("kernel_details.csv", KERNEL_TABLE), file("kernel_details (1).csv", KERNEL_TABLE)]);
    assert_eq!((kernels(&session, 0), file_notices(&session)), (sample_kernels(), vec!["ambiguous-file"]));
}

#[test]
fn every_file_is_accounted_for() {
    let extras = [
        "a/logs/run.log",
        "a/ASCEND_PROFILER_OUTPUT/l2_cache.csv",
        "notes.txt",
        "cluster_analysis_output/cluster_step_trace_time.csv",
    ];
    let files = [capture("a", 0, 0), extras.map(|path| file(path, "x")).to_vec()].concat();
    let session = open_files(files.clone());
    assert_eq!(session.files().count(), files.len());
    assert_eq!(session.files().filter(|file| file.state == FileState::Read).count(), 3);
    assert_eq!(file_notices(&session), ["unknown-file"]);
}

/// The captures of each run, newest first.
fn runs_of(captures: &[(&str, u32, i64)]) -> Vec<Vec<String>> {
    let tree: Tree = captures.iter().flat_map(|&(folder, rank, seconds)| capture(folder, rank, seconds)).collect();
    import::runs(import::find(&tree, &mut Log::default())).into_iter().map(|(run, _)| run.captures).collect()
}

#[test]
fn runs_are_told_apart_by_rank_time_and_folder() {
    // A schedule that repeats, on two hosts.
    let repeats = [("h0/a", 0, 0), ("h0/b", 0, 9), ("h1/c", 1, 0), ("h1/d", 1, 9)];
    assert_eq!(runs_of(&repeats), [["h0/b", "h1/d"], ["h0/a", "h1/c"]]);
    // Other ranks were captured the second time.
    assert_eq!(runs_of(&[("a", 0, 0), ("b", 1, 0), ("c", 2, 60), ("d", 0, 61)]), [["c", "d"], ["a", "b"]]);
    assert_eq!(runs_of(&[("monday", 0, 0), ("tuesday", 1, 86_400)]), [["tuesday"], ["monday"]]);
    // Two jobs at once.
    assert_eq!(
        runs_of(&[("x/a", 0, 0), ("x/b", 1, 0), ("y/a", 0, 0), ("y/c", 2, 0)]),
        [["y/a", "y/c"], ["x/a", "x/b"]]
    );
    // One job whose hosts' clocks are two minutes apart.
    assert_eq!(runs_of(&[("h0/a", 0, 0), ("h1/b", 8, 120)]), [["h0/a", "h1/b"]]);
}

#[test]
fn unranked_processes_are_one_job_only_if_they_ran_side_by_side() {
    let process = |folder: &str, began_us: i64| {
        let time = |key: &str, us: i64| format!(r#"{{"{key}": "{}"}}"#, 1_767_225_600_000_000 + us);
        [
            file(
                &format!("{folder}/device_0/info.json.0"),
                r#"{"hostname": "localhost", "devices": "0", "rank_id": -1}"#,
            ),
            file(&format!("{folder}/device_0/start_info.0"), time("collectionTimeBegin", began_us)),
            file(&format!("{folder}/device_0/end_info.0"), time("collectionTimeEnd", began_us + 1000)),
            file(&format!("{folder}/mindstudio_profiler_output/op_summary.csv"), KERNEL_TABLE),
        ]
    };
    let ranks = |later_us| rank_ids(&open_files([process("a", 0), process("b", later_us)].concat())).len();
    assert_eq!([ranks(0), ranks(300), ranks(2000)], [1, 2, 1]);
}

#[test]
fn the_newest_run_opens_and_offers_the_others() {
    let tree: Tree =
        [capture("old/a", 0, 0), capture("old/b", 1, 0), capture("new/a", 0, 50)].concat().into_iter().collect();
    let newest = Session::open(&tree).unwrap();
    let [other] = newest.other_runs() else { panic!("one other run") };
    assert_eq!((rank_ids(&newest), &*other.folder, &other.ranks[..]), (vec![0], "old", &[0, 1][..]));
    assert!(notice(&newest, "other-runs").unwrap().message.en.contains("old/a"));
    let older = Session::open_run(&tree, Some(&other.id)).unwrap();
    assert_eq!((rank_ids(&older), &*older.other_runs()[0].folder), (vec![0, 1], "new/a"));
}

#[test]
fn a_preview_leaves_the_trace_unread() {
    let event = r#"[{"ph":"X","name":"aten::mm","pid":1,"tid":1,"ts":"1767225600000010","dur":5,"cat":"cpu_op"}]"#;
    let trace = file("a/ASCEND_PROFILER_OUTPUT/trace_view.json", event);
    let find = |files: Vec<File>| import::find(&files.into_iter().collect(), &mut Log::default()).remove(0);
    let counts = |capture: &import::Capture, pass| {
        let profile = capture.read(pass, &mut Log::default()).remove(0);
        (profile.detail.kernels.len(), profile.detail.host_calls.len())
    };
    let both = find([capture("a", 0, 0), vec![trace.clone()]].concat());
    assert_eq!((counts(&both, Pass::Preview), counts(&both, Pass::Whole)), ((2, 0), (2, 1)));
    assert_eq!(both.bytes_in(Pass::Whole).unwrap() - both.bytes_in(Pass::Preview).unwrap(), trace.size);
    assert_eq!(find(vec![trace]).bytes_in(Pass::Preview), None);
}

fn write(root: &Path, files: Vec<File>) {
    for file in files {
        std::fs::create_dir_all(root.join(file.folder())).unwrap();
        std::fs::write(root.join(&file.path), bytes_of(&file)).unwrap();
    }
}

#[test]
fn paths_may_collide_overlap_or_point_inside_a_capture() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), [capture("h0/out", 3, 0), capture("h1/out", 4, 0)].concat());
    let ranks = |paths: &[&str]| {
        let paths: Vec<_> = paths.iter().map(|path| root.path().join(path)).collect();
        import::from_disk(&paths).map(|tree| rank_ids(&Session::open(&tree).unwrap()))
    };
    assert_eq!(ranks(&["h0/out", "h1/out"]).unwrap(), [3, 4]);
    assert_eq!(ranks(&["h0", "h0/out", "h0/../h0"]).unwrap(), [3]);
    for inside in ["ASCEND_PROFILER_OUTPUT", "ASCEND_PROFILER_OUTPUT/kernel_details.csv", "profiler_info_4.json"] {
        assert_eq!(ranks(&[&format!("h1/out/{inside}")]).unwrap(), [4]);
    }
    assert!(ranks(&["h0", "h2"]).unwrap_err().to_string().contains("h2: "));
}

#[test]
#[cfg(unix)]
fn a_dangling_link_is_named_and_a_loop_is_harmless() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), capture("a", 0, 0));
    std::os::unix::fs::symlink("gone", root.path().join("a/trace_view.json")).unwrap();
    std::os::unix::fs::symlink("..", root.path().join("a/up")).unwrap();
    let session = open_path(root.path());
    assert_eq!(rank_ids(&session), [0]);
    assert!(notice(&session, "unreadable-file").unwrap().message.en.contains("trace_view.json"));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn every_folder_of_the_corpus_is_one_run() {
    let folders = corpus("").read_dir().unwrap().map(|entry| entry.unwrap().path().join("input"));
    let mut opened = 0;
    for folder in folders.filter(|folder| folder.is_dir() && !folder.starts_with(corpus("straggler-paper"))) {
        match Session::open(&import::from_disk(&[&folder]).unwrap()) {
            Ok(session) => assert!(session.other_runs().is_empty(), "{folder:?}"),
            Err(error) => {
                assert!(
                    folder.starts_with(corpus("empty-files")) && error.message.en.contains("8 files are empty"),
                    "{folder:?}: {error}"
                );
                continue;
            }
        }
        opened += 1;
    }
    assert!(opened > 20);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_folder_inside_a_raw_capture_opens_all_of_it() {
    let capture = corpus("raw-910b-matmul-2026/input").read_dir().unwrap().next().unwrap().unwrap().path();
    for inside in ["host", "device_0/data", "device_0/sample.json"] {
        let session = Session::open(&import::from_disk(&[capture.join(inside)]).unwrap()).unwrap();
        assert_eq!(kernels(&session, 0).len(), 700);
    }
}
