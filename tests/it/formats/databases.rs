//! Databases written by SQLite itself: with logs, with other schemas, and damaged.

use std::path::Path;

use npulens::files::File;
use rusqlite::Connection;

use super::samples::*;
use crate::support::*;

const NAME: &str = "ascend_pytorch_profiler_3.db";

/// An old schema, with the first of the sample kernels.
pub const FIRST: &str = "
    CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT);
    CREATE TABLE TASK (startNs INTEGER, endNs INTEGER, globalTaskId INTEGER, streamId INTEGER, depth INTEGER);
    CREATE TABLE COMPUTE_TASK_INFO (name INTEGER, globalTaskId INTEGER, block_dim INTEGER);
    INSERT INTO STRING_IDS VALUES (1, 'MatMul'), (2, 'Add'), (3, 'aic_mac_time');
    INSERT INTO TASK VALUES (1767225600000100001, 1767225600001600251, 10, 2, 0);
    INSERT INTO COMPUTE_TASK_INFO VALUES (1, 10, 24);";
const SECOND: &str = "
    INSERT INTO TASK VALUES ('1767225600001700003', '1767225600001720503', 11, 2, 0);
    INSERT INTO COMPUTE_TASK_INFO VALUES (2, 11, 48);";

fn copy(folder: &Path, ending: &str) -> File {
    let name = format!("{NAME}{ending}");
    file(&name, std::fs::read(folder.join(&name)).unwrap())
}

pub fn database(statements: &[&str]) -> File {
    let folder = tempfile::tempdir().unwrap();
    Connection::open(folder.path().join(NAME)).unwrap().execute_batch(&statements.concat()).unwrap();
    copy(folder.path(), "")
}

pub fn sample() -> File {
    database(&["PRAGMA page_size = 512;", FIRST, SECOND])
}

/// The database, its log and its index, copied while the writer is still at work. `settled` is in the database itself.
fn copied_while_open(settled: &str, logged: &str) -> [File; 3] {
    let folder = tempfile::tempdir().unwrap();
    let writer = Connection::open(folder.path().join(NAME)).unwrap();
    writer.execute_batch(&format!("{settled} PRAGMA journal_mode = WAL; {logged}")).unwrap();
    ["", "-wal", "-shm"].map(|ending| copy(folder.path(), ending))
}

#[test]
fn columns_are_found_in_the_schema() {
    let session = open_files([database(&[FIRST, SECOND])]);
    assert_eq!((kernels(&session, 3), file_notices(&session)), (sample_kernels(), vec![]));
    assert_eq!(session.detail(3).unwrap().kernels.blocks, [Some(24), Some(48)]);
}

#[test]
fn loose_databases_are_one_rank_each() {
    let bytes = bytes_of(&database(&[FIRST, SECOND]));
    let session = open_files([0, 1, 10].map(|rank| file(&format!("ascend_mindspore_profiler_{rank}.db"), &bytes)));
    assert_eq!(rank_ids(&session), [0, 1, 10]);
}

#[test]
fn a_write_ahead_log_is_read_with_its_database() {
    for files in [copied_while_open(FIRST, SECOND), copied_while_open("", &[FIRST, SECOND].concat())] {
        for files in [files.to_vec(), files[..2].to_vec(), vec![file("a.tar.gz", gzipped(tarred(&files)))]] {
            let session = open_files(files);
            assert_eq!((kernels(&session, 3), file_notices(&session)), (sample_kernels(), vec![]));
        }
    }
}

#[test]
fn a_missing_or_cut_off_log_is_named() {
    let [main, log, index] = copied_while_open(FIRST, SECOND);
    let session = open_files([main.clone(), index]);
    assert_eq!(kernels(&session, 3), sample_kernels()[..1]);
    assert!(notice(&session, "missing-file").unwrap().message.en.contains(&log.path));

    let session = open_files([main, file(&log.path, &bytes_of(&log)[..5000])]);
    assert_eq!(notice(&session, "truncated-file").unwrap().file, Some(log.path.clone()));

    let [main, ..] = copied_while_open("", FIRST);
    assert!(refusal([main]).contains(&log.path));
}

#[test]
fn a_cut_off_database_keeps_its_whole_tables() {
    let later = "CREATE TABLE CANN_API (startNs, endNs); INSERT INTO CANN_API VALUES (1, 2);";
    let bytes = bytes_of(&database(&[FIRST, SECOND, later]));
    let session = open_files([file(NAME, &bytes[..bytes.len() - 4096])]);
    assert_eq!(kernels(&session, 3), sample_kernels());
    assert!(
        session
            .report()
            .notices
            .iter()
            .any(|notice| notice.kind == "truncated-file" && notice.message.en.contains("CANN_API"))
    );
}

#[test]
fn each_replay_of_a_graph_task_has_its_own_counters() {
    let replay = "
        INSERT INTO TASK VALUES (1767225600009000000, 1767225600009001000, 10, 2, 0);
        CREATE TABLE TASK_PMU_INFO (globalTaskId, name, value);
        INSERT INTO TASK_PMU_INFO VALUES (10, 3, 1500.0), (10, 3, 250.0);";
    let detail = open_files([database(&[FIRST, replay])]).detail(3).unwrap();
    let counter = detail.counters.position("aic_mac_time_us").unwrap();
    let values: Vec<_> = detail.kernels.counter_row.iter().map(|&row| detail.counters.get(counter, row)).collect();
    assert_eq!(values, [Some(1.5), Some(0.25)]);
}

#[test]
fn a_view_without_end_is_not_run() {
    let view = "CREATE VIEW CANN_API AS WITH RECURSIVE n(startNs) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT * FROM n WHERE 0;";
    assert_eq!(kernels(&open_files([database(&[FIRST, SECOND, view])]), 3), sample_kernels());
}
