//! The catalogue, and which ranks a query reads.

use itertools::Itertools;
use npulens::Session;
use npulens::model::Cell;
use npulens::sql::QueryError;

use super::fixture::{Job, session};
use crate::support::{assert_close, corpus, csv_rows, open_corpus};

/// Saved queries depend on these names.
const PUBLIC: &[(&str, &str)] = &[
    ("ranks", "rank device host chip stage folder"),
    ("steps", "rank step span_us compute_us comm_us exposed_comm_us overlapped_us free_us wait_us transfer_us"),
    ("kernels", "rank step name op_type core stream task start_ns dur_us blocks input_shapes input_dtypes"),
    ("kernels", "output_shapes aic_mac_ratio aiv_time_us"),
    ("tasks", "rank name task_type stream task start_ns dur_us"),
    ("host_calls", "rank thread layer name start_ns dur_us"),
    ("collectives", "rank step group_id name op_type start_ns dur_us wait_us transfer_us last_rank sdma_mb sdma_ms"),
    ("collectives", "rdma_mb rdma_ms data_type algorithm elements relay retry"),
    ("comm_groups", "rank group_id role position"),
    ("comm_tasks", "rank collective name plane peer link transport bytes start_ns dur_us"),
    ("links", "rank group_id peer transport size_mb time_ms gbps"),
    ("hccl_op_info", "rank thread start_ns relay retry data_type algorithm elements group_id group_name"),
    ("dpu_hccl_tasks", "rank name group_name local_rank remote_rank rank_size start_ns dur_us estimated_us bytes"),
    ("dpu_hccl_tasks", "is_dpu dpu_device npu_device link transport"),
    ("static_memory", "rank op_name model_name graph_id node_start node_end size_kb"),
    ("memory", "rank"),
    ("allocations", "rank"),
    ("parallel_steps", "rank model_id step step_us computation_us pure_comm_us comm_us interval_us receive_us"),
    ("parallel_steps", "other_comm_us stage_us"),
    ("findings", "rule variant severity cost_us ranks figures title advice evidence"),
    ("notices", "kind rank file count message"),
];

#[test]
fn public_names_exist_without_any_data() {
    let session = Session::from_profiles(vec![Default::default()]);
    for (table, columns) in PUBLIC {
        let sql = format!("SELECT {} FROM {table}", columns.replace(' ', ", "));
        assert_eq!(session.query(&sql).map(|rows| rows.columns.len()), Ok(columns.split(' ').count()), "{sql}");
    }
}

#[test]
fn the_schema_describes_what_queries_see() {
    let session = session(5);
    for table in session.schema() {
        let rows = session.query(&format!("SELECT * FROM {}", table.name)).unwrap();
        let described = table.columns.iter().map(|column| (&column.name, column.kind)).collect_vec();
        assert_eq!(rows.columns.iter().map(|column| (&column.name, column.kind)).collect_vec(), described);
        assert!(table.columns.iter().map(|column| &column.name).all_unique(), "{}", table.name);
        assert!(table.rows.is_none_or(|count| count == rows.len()), "{}", table.name);
    }
    assert_eq!(session.query("SELECT * FROM checks").unwrap().len(), session.report().checks.len());
}

#[test]
fn kernels_have_the_counters_of_the_capture() {
    let rows = session(5).query("SELECT MAX(l2_read_bw_gbps), COUNT(aic_mac_ratio), COUNT(*) FROM kernels").unwrap();
    assert_eq!(rows.rows, [[Cell::Float(2.0), Cell::Int(0), Cell::Int(15)]]);
}

#[test]
fn only_the_ranks_that_can_match_are_fetched_and_each_once() {
    let job = Job::new(1, 5);
    for (sql, ranks) in [
        ("SELECT * FROM kernels WHERE rank = 1 AND dur_us > 0", &[1][..]),
        ("SELECT * FROM host_calls WHERE rank IN (0, 3, 9)", &[0, 3]),
        ("SELECT * FROM kernels WHERE rank = 0 OR rank > 2", &[0, 3]),
        ("SELECT * FROM kernels WHERE rank = 0 OR task = 2", &[0, 1, 3]),
        ("SELECT * FROM kernels WHERE rank = (SELECT MAX(rank) FROM ranks)", &[3]),
        ("SELECT * FROM collectives c JOIN kernels k USING (rank) WHERE c.rank = 1", &[1]),
        ("SELECT * FROM (SELECT rank, COUNT(*) FROM kernels GROUP BY rank) WHERE rank = 1", &[1]),
        ("SELECT * FROM collectives WHERE dur_us > (SELECT AVG(dur_us) FROM kernels)", &[0, 1, 3]),
        ("SELECT * FROM collectives c JOIN kernels k ON k.start_ns < c.start_ns", &[0, 1, 3]),
        ("SELECT * FROM kernels LIMIT 2", &[0]),
        ("SELECT * FROM collectives", &[]),
    ] {
        job.query(sql).unwrap();
        assert_eq!(job.fetched.take(), ranks, "{sql}");
    }
}

#[test]
fn a_rank_that_cannot_be_read_fails_the_whole_query() {
    let mut job = Job::new(1, 5);
    job.unreadable = Some(3);
    for sql in [
        "SELECT COUNT(*) FROM kernels",
        "SELECT name FROM kernels ORDER BY dur_us LIMIT 1",
        "SELECT name FROM kernels LIMIT 1 OFFSET 12",
        "SELECT * FROM ranks LEFT JOIN kernels USING (rank)",
        "SELECT * FROM ranks r WHERE EXISTS (SELECT 1 FROM tasks WHERE rank = r.rank)",
    ] {
        assert!(matches!(job.query(sql), Err(QueryError::Unreadable(text)) if text.en == "The file is gone."), "{sql}");
    }
    assert!(matches!(job.view("kernels", &Default::default()), Err(QueryError::Unreadable(_))));
    assert_eq!(job.query("SELECT name FROM kernels WHERE rank < 3").unwrap().len(), 10);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn kernel_time_per_rank_is_that_of_the_vendors_table() {
    let session = open_corpus("torch-pp2dp2");
    let rows =
        session.query("SELECT folder, SUM(dur_us) FROM kernels JOIN ranks USING (rank) GROUP BY folder").unwrap();
    assert_eq!(rows.len(), 2, "two of the four ranks have a kernel table");
    let files = walkdir::WalkDir::new(corpus("torch-pp2dp2/input")).into_iter().map(|entry| entry.unwrap().into_path());
    let tables = files.filter(|path| path.ends_with("kernel_details.csv")).collect_vec();
    for row in &rows.rows {
        let [Cell::Text(folder), Cell::Float(total)] = row.as_slice() else { panic!("{row:?}") };
        let table = tables.iter().find(|path| path.to_str().unwrap().contains(&**folder)).unwrap();
        let compute = csv_rows(table).into_iter().filter(|kernel| !kernel["Name"].starts_with("hcom_"));
        let expected = compute.map(|kernel| kernel["Duration(us)"].parse::<f64>().unwrap()).sum();
        assert_close(*total, expected, 1.0);
    }
}
