//! What an analyst asks of a job, written as for SQLite. Each is answered, with rows, as SQLite answers it.

use itertools::Itertools;
use npulens::simulate::{Fault, Spec};

use super::oracle::Oracle;
use crate::support::simulated;

const QUERIES: [&str; 25] = [
    // The gap before each kernel.
    "SELECT name, (start_ns - LAG(start_ns) OVER w) / 1e3 - LAG(dur_us) OVER w AS gap FROM kernels
     WINDOW w AS (PARTITION BY rank, stream ORDER BY start_ns)",
    // The longest gaps, and what ran before them.
    "SELECT rank, LAG(name) OVER (PARTITION BY rank ORDER BY start_ns) AS before, name, gap_us FROM kernels
     ORDER BY gap_us DESC, rank, start_ns LIMIT 10",
    // Each type's share of the kernel time, and the running share.
    "SELECT op_type, ROUND(100 * SUM(dur_us) / SUM(SUM(dur_us)) OVER (), 1) AS percent,
     SUM(SUM(dur_us)) OVER (ORDER BY SUM(dur_us) DESC) / SUM(SUM(dur_us)) OVER () AS running FROM kernels GROUP BY op_type",
    // The three longest kernels of each rank.
    "SELECT * FROM (SELECT rank, name, dur_us, ROW_NUMBER() OVER (PARTITION BY rank ORDER BY dur_us DESC, start_ns) AS n
     FROM kernels) WHERE n <= 3",
    // The longest kernel of each step.
    "SELECT step, rank, name, MAX(dur_us) FROM kernels GROUP BY step",
    // The rank that computes longest in each step.
    "SELECT step, rank, MAX(compute_us) FROM steps GROUP BY step",
    // The rank that arrives last at each collective.
    "SELECT name, rank, MAX(start_ns) FROM collectives GROUP BY name, group_id",
    // How long after the first each rank arrives.
    "SELECT name, rank, (start_ns - MIN(start_ns) OVER (PARTITION BY group_id, name)) / 1e3 AS late_us FROM collectives",
    // Each rank against the mean of its step.
    "SELECT rank, step, compute_us / AVG(compute_us) OVER (PARTITION BY step) AS ratio FROM steps",
    // The change from step to step, and a moving mean.
    "SELECT rank, step, span_us - LAG(span_us) OVER (PARTITION BY rank ORDER BY step) FROM steps",
    "SELECT rank, step, AVG(span_us) OVER (PARTITION BY rank ORDER BY step ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) FROM steps",
    // Each step against the first.
    "SELECT rank, step, span_us / FIRST_VALUE(span_us) OVER (PARTITION BY rank ORDER BY step) FROM steps",
    // The ranks in order of their waiting.
    "SELECT rank, SUM(wait_us), RANK() OVER (ORDER BY SUM(wait_us)) FROM collectives GROUP BY rank",
    // Deciles of kernel time.
    "WITH d AS (SELECT dur_us, NTILE(10) OVER (ORDER BY dur_us) AS decile FROM kernels)
     SELECT decile, MIN(dur_us), MAX(dur_us), COUNT(*) FROM d GROUP BY decile",
    // The most frequent pairs of kernels.
    "SELECT op_type, next, COUNT(*) AS n FROM (SELECT op_type, LEAD(op_type) OVER (PARTITION BY rank ORDER BY start_ns) AS next
     FROM kernels) GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 5",
    // Bursts of kernels between gaps.
    "SELECT rank, burst, COUNT(*), SUM(dur_us) FROM (SELECT rank, dur_us,
     SUM(gap_us > 100) OVER (PARTITION BY rank ORDER BY start_ns) AS burst FROM kernels) GROUP BY 1, 2",
    // Kernels started within the last millisecond.
    "SELECT rank, MAX(n) FROM (SELECT rank, COUNT(*) OVER (PARTITION BY rank ORDER BY start_ns RANGE 1000000 PRECEDING) AS n
     FROM kernels) GROUP BY rank",
    // Outliers within their type.
    "SELECT name, dur_us / mean FROM (SELECT name, dur_us, AVG(dur_us) OVER (PARTITION BY op_type) AS mean FROM kernels)
     ORDER BY dur_us / mean DESC LIMIT 5",
    // A table to paste.
    "SELECT printf('%-24s %,8d %10.2f ms', op_type, COUNT(*), SUM(dur_us) / 1e3) FROM kernels GROUP BY op_type",
    "SELECT op_type, COUNT(*) FROM kernels WHERE op_type GLOB '*MatMul*' OR op_type GLOB 'Flash*' GROUP BY 1",
    // The collectives that wait most for their length.
    "SELECT rank, name FROM collectives ORDER BY wait_us / dur_us DESC, rank, start_ns LIMIT 5",
    // One rank against another, by type.
    "SELECT op_type, SUM(dur_us) FILTER (WHERE rank = 2) / SUM(dur_us) FILTER (WHERE rank = 0) FROM kernels GROUP BY 1",
    // Communication by the role of its group.
    "SELECT g.role, c.op_type, SUM(c.dur_us) FROM collectives c JOIN comm_groups g USING (rank, group_id) GROUP BY 1, 2",
    // When memory peaked.
    "SELECT rank, start_ns, MAX(allocated_mb) FROM memory WHERE allocated_mb IS NOT NULL GROUP BY rank",
    // Why a check that fired has no finding.
    "SELECT rule, COALESCE(explained_by, 'its own finding') FROM checks WHERE status = 'fired'",
];

#[test]
fn ordinary_questions_are_answered() {
    let faults = vec![Fault::SlowKernels { rank: 2, share: 0.2 }];
    let session = simulated(Spec { data: 4, kernels_per_step: 52, faults, ..Spec::default() });
    let tables = ["kernels", "steps", "collectives", "comm_groups", "memory", "checks"];
    let oracle = Oracle::with(tables.map(|table| (table, session.query(&format!("SELECT * FROM {table}")).unwrap())));
    let fault = |sql: &&str| match session.query(sql) {
        Ok(rows) if rows.is_empty() => Some(format!("{sql}\nhas no rows")),
        Ok(rows) => oracle.difference(sql, &rows, false),
        Err(error) => Some(format!("{sql}\nrefused: {error}")),
    };
    let faults = QUERIES.iter().filter_map(fault).join("\n\n");
    assert!(faults.is_empty(), "{faults}");
}
