//! Generated queries give SQLite's rows or a refusal, never other rows.

use itertools::Itertools;

use super::fixture::Job;
use super::generator::{Generator, Query};
use super::oracle::Oracle;

const QUERIES_PER_SEED: usize = 200;
const MIN_ANSWERED_SHARE: f64 = 0.95;
const MIN_SHARE_WITH_ROWS: f64 = 0.5;
/// Windows, frames, bare columns beside an extreme, `printf`, `GLOB` and the first rows of a sort.
const FORMS: [&str; 7] = [" OVER (", " ROWS ", " RANGE ", " * 100000 ", "PRINTF(", " GLOB ", " LIMIT "];

/// `NPULENS_SQL_SEEDS=1000` searches further.
#[test]
fn generated_queries_agree_with_sqlite() {
    let seeds: u64 = std::env::var("NPULENS_SQL_SEEDS").map_or(8, |seeds| seeds.parse().unwrap());
    let (mut asked, mut answered) = ([0; FORMS.len()], [0; FORMS.len()]);
    let (mut wrong, mut refusals, mut with_rows) = (Vec::new(), Vec::new(), 0);
    for seed in 0..seeds {
        let (job, mut generator) = (Job::new(seed, 5), Generator::new(seed));
        let oracle = Oracle::of(&job);
        for Query { sql, ordered } in (0..QUERIES_PER_SEED).map(|_| generator.query()) {
            let answer = job.query(&sql);
            for form in FORMS.iter().positions(|form| sql.contains(form)) {
                asked[form] += 1;
                answered[form] += usize::from(answer.is_ok());
            }
            match answer {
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
    println!("{FORMS:?}: asked {asked:?}, answered {answered:?}");
    assert!(answered.iter().all(|&count| count * 100 >= total), "a form is hardly tested");
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{} wrong answers; the shortest:\n{}", wrong.len(), wrong.iter().take(8).join("\n\n"));
    assert!((total - refusals.len()) as f64 >= MIN_ANSWERED_SHARE * total as f64);
    assert!(with_rows as f64 >= MIN_SHARE_WITH_ROWS * total as f64);
}
