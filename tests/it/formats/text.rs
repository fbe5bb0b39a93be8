//! The text exports of real jobs.

use crate::support::*;

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_pipeline_job_has_the_vendors_counts_and_step_times() {
    let session = open_corpus("torch-pp2dp2");
    let ranks = &session.job().ranks;
    assert_eq!(ranks.iter().map(|rank| rank.id).collect::<Vec<_>>(), [0, 1, 2, 3]);
    assert_eq!(ranks.iter().map(|rank| rank.digest.kernel_count).sum::<u64>(), 5012);
    assert_eq!(ranks.iter().map(|rank| rank.collectives.len()).sum::<usize>(), 76);
    for rank in ranks {
        let table = format!("torch-pp2dp2/input/rank_{}_ascend_pt/ASCEND_PROFILER_OUTPUT/step_trace_time.csv", rank.id);
        let stage: f64 = csv_rows(&corpus(&table))[0]["Stage"].parse().unwrap();
        assert_close(rank.steps.span_ns[0] as f64 / 1e3, stage, 1.0);
    }
    // The kernel table has this start to the nanosecond; communication.json has rounded it to …630.0.
    let second = ranks[0].collectives.get(1);
    assert_eq!(second.start_ns, 1_764_246_877_228_630_040);
    assert_eq!((second.group_id, second.sdma_bytes), (Some(3_985_310_405_473_756_128), Some(8_388_608)));
    let pipeline = ranks[2].groups.iter().find(|group| Some(group.id) == second.group_id).unwrap();
    assert_eq!(
        (pipeline.role.as_deref(), pipeline.position, &pipeline.members[..]),
        (Some("pp"), Some(1), &[0, 2][..])
    );
    assert!(session.report().notices.iter().all(|notice| notice.file.is_none()), "{:?}", session.report().notices);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn old_headers_static_memory_and_rounded_times() {
    let session = open_corpus("trimmed-static-mem");
    let rows = csv_rows(&corpus("trimmed-static-mem/input/test_rank_1/ASCEND_PROFILER_OUTPUT/static_op_mem.csv"));
    let rank = &session.job().ranks[1];
    assert_eq!(rank.static_memory.len(), rows.len());
    for (block, row) in rank.static_memory.iter().zip(&rows) {
        assert_eq!(
            (&rank.strings[block.op_name], &block.node_end.to_string()),
            (&*row["Op Name"], &row["Node Index End"])
        );
        assert_close(block.bytes as f64 / 1024.0, row["Size(KB)"].parse().unwrap(), 1e-3);
    }
    assert!(rank.digest.counter_columns.iter().any(|name| name == "aic_l0a_read_bw_gbps"));
    assert!(notice(&session, "rounded-times").unwrap().file.as_ref().unwrap().ends_with("memory_record.csv"));
}
