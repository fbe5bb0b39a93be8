//! Generated queries give SQLite's rows or a refusal, never other rows.

use itertools::Itertools;

use super::fixture::Job;
use super::generator::{Generator, Query};
use super::oracle::Oracle;

const QUERIES_PER_SEED: usize = 200;
const LEAST_ANSWERED_SHARE: f64 = 0.95;
const LEAST_SHARE_WITH_ROWS: f64 = 0.5;

/// `NPULENS_SQL_SEEDS=1000` searches further.
#[test]
fn generated_queries_agree_with_sqlite() {
    let seeds: u64 = std::env::var("NPULENS_SQL_SEEDS").map_or(8, |seeds| seeds.parse().unwrap());
    let (mut wrong, mut refusals, mut with_rows) = (Vec::new(), Vec::new(), 0);
    for seed in 0..seeds {
        let (job, mut generator) = (Job::new(seed, 5), Generator::new(seed));
        let oracle = Oracle::of(&job);
        for Query { sql, ordered } in (0..QUERIES_PER_SEED).map(|_| generator.query()) {
            match job.query(&sql) {
                Ok(rows) => {
                    with_rows += usize::from(!rows.is_empty());
                    wrong.extend(oracle.difference(&sql, &rows, ordered).map(|fault| format!("seed {seed}: {fault}")));
                }
                Err(error) => refusals.push(error.to_string().chars().take(60).collect::<String>()),
            }
        }
    }
    let total = seeds as usize * QUERIES_PER_SEED;
    let causes =
        refusals.iter().counts().into_iter().sorted_by_key(|(_, count)| usize::MAX - count).take(10).collect_vec();
    println!("{total} queries, {with_rows} with rows, {} refused: {causes:#?}", refusals.len());
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{} wrong answers; the shortest:\n{}", wrong.len(), wrong.iter().take(8).join("\n\n"));
    assert!((total - refusals.len()) as f64 >= LEAST_ANSWERED_SHARE * total as f64);
    assert!(with_rows as f64 >= LEAST_SHARE_WITH_ROWS * total as f64);
}
