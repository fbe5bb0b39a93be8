//! A small job whose columns have NULLs, ties, zeros, negative numbers, epoch-sized integers and awkward text.

use std::cell::RefCell;
use std::sync::Arc;

use fastrand::Rng;
use npulens::Session;
use npulens::model::*;
use npulens::paging::{Arrangement, PagedTable};
use npulens::sql::{Database, QueryError, Rows};

use crate::support::EPOCH;

pub const GROUPS: [u64; 3] = [42, 9_000_000_000_000_000_123, 18_000_000_000_000_000_123];
const NAMES: [&str; 10] = ["MatMul", "matmul_v2", "Add", "add", "矩阵乘Mul", " 12.5x ", "50%", "it's", "-7", ""];

fn sometimes<T>(rng: &mut Rng, value: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    (rng.u8(..4) > 0).then(|| value(rng))
}

/// Durations are multiples of 1/8 µs, so that their sums are exact in any order.
fn duration(rng: &mut Rng) -> Ns {
    125 * rng.i64(0..40)
}

fn profile(id: u32, kernels: usize, rng: &mut Rng) -> Profile {
    let Profile { mut rank, mut detail } = Profile::default();
    (rank.id, rank.meta.recorded_rank) = (id, Some(id));
    let names = NAMES.map(|name| rank.strings.intern(name));
    let name = |rng: &mut Rng| names[rng.usize(..names.len())];
    detail.counters = Counters::new(vec!["aiv_time(us)".to_owned(), "l2_read_bw(GB/s)".to_owned()]);
    for row in 0..kernels as i64 {
        detail.kernels.push(Kernel {
            step: sometimes(rng, |rng| rng.i32(-1..3)),
            name: name(rng),
            op_type: name(rng),
            stream: sometimes(rng, |rng| rng.u32(..3)),
            task: Some(row as u32),
            start_ns: EPOCH + row * 100 + rng.i64(0..3),
            dur_ns: duration(rng),
            blocks: sometimes(rng, |rng| rng.u32(..9)),
            hf32: sometimes(rng, Rng::bool),
            counter_row: sometimes(rng, |rng| detail.counters.push([f64::from(rng.i8(-6..6)) / 4.0, 2.0])).flatten(),
            ..Kernel::default()
        });
    }
    for row in 0..4 {
        rank.collectives.push(Collective {
            step: sometimes(rng, |rng| rng.i32(0..3)),
            group_id: sometimes(rng, |rng| GROUPS[rng.usize(..GROUPS.len())]),
            name: name(rng),
            op_type: name(rng),
            start_ns: EPOCH + row * 200,
            dur_ns: duration(rng),
            sdma_bytes: sometimes(rng, |rng| 250_000 * rng.i64(0..9)),
            elements: sometimes(rng, |rng| rng.i64(-4..9)),
            relay: sometimes(rng, Rng::bool),
            ..Collective::default()
        });
    }
    rank.digest.kernel_count = kernels as u64;
    rank.digest.counter_columns = detail.counters.headers.iter().map(|header| Counters::column_name(header)).collect();
    Profile { rank, detail }
}

fn profiles(seed: u64, kernels: usize) -> Vec<Profile> {
    let mut rng = Rng::with_seed(seed);
    [0, 1, 3].map(|id| profile(id, kernels, &mut rng)).into()
}

pub fn session(kernels: usize) -> Session {
    Session::from_profiles(profiles(1, kernels))
}

/// Ranks 0, 1 and 3 as they were made, with a record of whose large tables were fetched.
pub struct Job {
    ranks: Vec<Rank>,
    details: Vec<Arc<Detail>>,
    report: Report,
    pub fetched: RefCell<Vec<u32>>,
    pub unreadable: Option<u32>,
}

impl Job {
    pub fn new(seed: u64, kernels: usize) -> Job {
        let (ranks, details) = profiles(seed, kernels).into_iter().map(|it| (it.rank, Arc::new(it.detail))).unzip();
        Job { ranks, details, report: Report::default(), fetched: RefCell::default(), unreadable: None }
    }

    pub fn query(&self, sql: &str) -> Result<Rows, QueryError> {
        npulens::sql::query(self, sql, &|| false)
    }

    pub fn view(&self, table: &str, arrangement: &Arrangement) -> Result<PagedTable, QueryError> {
        PagedTable::of_table(self, table, arrangement, &|| false)
    }
}

impl Database for Job {
    fn ranks(&self) -> &[Rank] {
        &self.ranks
    }

    fn detail(&self, rank: u32) -> Result<Arc<Detail>, Text> {
        self.fetched.borrow_mut().push(rank);
        if self.unreadable == Some(rank) {
            return Err(npulens::text!("The file is gone.", "文件不见了。"));
        }
        Ok(self.details[self.ranks.iter().position(|it| it.id == rank).unwrap()].clone())
    }

    fn report(&self) -> &Report {
        &self.report
    }
}
