//! Queries to start from.

use serde::Serialize;

use crate::model::Text;
use crate::text;

/// A query that runs on any job.
#[derive(Clone, Debug, PartialEq, Serialize, ts_rs::TS)]
pub struct Example {
    pub title: Text,
    pub sql: &'static str,
}

pub fn examples() -> Vec<Example> {
    let example = |title, sql| Example { title, sql };
    vec![
        example(
            text!("Time by operator type", "按算子类型统计耗时"),
            "SELECT op_type, COUNT(*) AS runs, ROUND(SUM(dur_us) / 1000, 2) AS total_ms,
  ROUND(100 * SUM(dur_us) / (SELECT SUM(dur_us) FROM kernels), 1) AS percent
FROM kernels
GROUP BY op_type
ORDER BY total_ms DESC
LIMIT 20",
        ),
        example(
            text!("The longest kernels", "耗时最长的算子"),
            "SELECT rank, step, name, dur_us, input_shapes
FROM kernels
ORDER BY dur_us DESC
LIMIT 100",
        ),
        example(
            text!("Where each rank's step goes", "各卡的迭代耗时分解"),
            "SELECT rank, ROUND(AVG(span_us) / 1000, 2) AS step_ms,
  ROUND(100 * SUM(compute_us) / SUM(span_us), 1) AS compute_percent,
  ROUND(100 * SUM(exposed_comm_us) / SUM(span_us), 1) AS comm_percent,
  ROUND(100 * SUM(free_us) / SUM(span_us), 1) AS free_percent
FROM steps
GROUP BY rank
ORDER BY rank",
        ),
        example(
            text!("Who the others wait for", "快慢卡：其他卡在等谁"),
            "SELECT last_rank, COUNT(*) AS waits, ROUND(SUM(wait_us) / 1000, 2) AS waited_ms
FROM collectives
WHERE last_rank <> rank
GROUP BY last_rank
ORDER BY waited_ms DESC",
        ),
        example(
            text!("Communication by group and type", "按通信域和类型统计通信"),
            "SELECT g.role, c.group_id, c.op_type, COUNT(*) AS calls, ROUND(SUM(c.dur_us) / 1000, 2) AS total_ms
FROM collectives c
LEFT JOIN comm_groups g USING (rank, group_id)
GROUP BY 1, 2, 3
ORDER BY total_ms DESC",
        ),
        example(
            text!("Operators whose time differs between ranks", "卡间耗时差异最大的算子"),
            "WITH per_rank AS (
  SELECT op_type, rank, SUM(dur_us) AS total_us FROM kernels GROUP BY op_type, rank
)
SELECT op_type, ROUND(MIN(total_us)) AS fastest_us, ROUND(MAX(total_us)) AS slowest_us
FROM per_rank
GROUP BY op_type
ORDER BY slowest_us - fastest_us DESC
LIMIT 20",
        ),
        example(
            text!("Matrix multiplications by shape", "按形状统计矩阵乘"),
            "SELECT input_shapes, COUNT(*) AS runs, ROUND(MEDIAN(dur_us), 1) AS median_us,
  ROUND(PERCENTILE(dur_us, 99), 1) AS p99_us, ROUND(AVG(aic_mac_ratio), 2) AS mac_ratio
FROM kernels
WHERE op_type LIKE '%matmul%'
GROUP BY input_shapes
ORDER BY SUM(dur_us) DESC",
        ),
        example(
            text!("The slowest links", "带宽最低的链路"),
            "SELECT rank, peer, transport, ROUND(size_mb, 1) AS size_mb, ROUND(gbps, 2) AS gbps
FROM links
WHERE transport <> 'LOCAL' AND size_mb > 1
ORDER BY gbps NULLS LAST
LIMIT 20",
        ),
        example(
            text!("The most expensive host calls", "耗时最多的 Host 侧调用"),
            "SELECT layer, name, COUNT(*) AS calls, ROUND(SUM(dur_us) / 1000, 2) AS total_ms
FROM host_calls
WHERE rank = (SELECT MIN(rank) FROM ranks)
GROUP BY layer, name
ORDER BY total_ms DESC
LIMIT 50",
        ),
        example(
            text!("The largest static memory blocks", "最大的静态图内存块"),
            "SELECT rank, graph_id, op_name, node_start, node_end, size_kb
FROM static_memory
WHERE op_name <> 'TOTAL'
ORDER BY size_kb DESC
LIMIT 20",
        ),
    ]
}
