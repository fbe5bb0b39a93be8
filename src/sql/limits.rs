//! What a query may ask for. Past one of these it is refused.

use super::error::{QueryError, refusal};

/// The length of a query.
pub const MAX_QUERY_BYTES: usize = 100_000;
/// Names, keywords and operators in a query. Literals and commas are free, so `IN` lists may be long.
pub const MAX_WORDS: usize = 4_000;
/// `SELECT`s written in a query.
pub const MAX_SELECTS: usize = 64;
/// `SELECT`s run for a query: a `WITH` table runs once per use.
pub const MAX_RUNS: usize = 1_000;
/// Tables in one `FROM`.
pub const MAX_JOINED: usize = 16;
/// Parentheses within one another.
pub const MAX_PARENTHESES: usize = 16;
/// Operators and functions within one another.
pub const MAX_DEPTH: usize = 40;
/// The same for conditions in a chain of `AND` or `OR`, which is flattened before it runs.
pub const MAX_CHAINED: usize = 200;
/// The parts of an expression once aliases are written out.
pub const MAX_NODES: usize = 20_000;
/// Values held at once by a result, a sort, a derived table or the right side of a join.
pub const MAX_CELLS: usize = 20_000_000;
/// Text held at once from one table. A call stack is stored once, but copied into every row that shows it.
pub const MAX_HELD_TEXT_BYTES: usize = 500_000_000;
/// Groups of a `GROUP BY` or `DISTINCT`. Counting starts after as many rows, so up to twice as many may pass.
pub const MAX_GROUPS: usize = 1_000_000;
/// The length of a computed text.
pub const MAX_TEXT_BYTES: usize = 1 << 20;
/// The length of a `LIKE` pattern.
pub const MAX_PATTERN_BYTES: usize = 1_000;

/// How many rows of this width may be held. A row itself costs about as much as two values.
pub fn max_rows(columns: usize) -> usize {
    MAX_CELLS / (columns + 2)
}

/// How many groups of this many keys and aggregates are always allowed. A group costs about four times a row.
pub fn max_groups(columns: usize) -> usize {
    max_rows(4 * columns).min(MAX_GROUPS)
}

pub(super) fn too_complex() -> QueryError {
    refusal!(
        "The query is too long or too deeply nested. Split it up, or use IN (…) for a long list of values.",
        "查询过长或嵌套过深。请拆分查询；较长的取值列表请用 IN (…)。"
    )
}

pub(super) fn too_many_rows(most: usize) -> QueryError {
    refusal!(
        "The query would hold or sort more than {most} rows. Select fewer columns, filter by rank or step, or aggregate.",
        "查询需要保存或排序的行数超过 {most}。请减少列数、按 rank 或 step 过滤，或先聚合。"
    )
}
