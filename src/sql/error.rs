//! What a query can fail with, in words that say what to write instead.

use crate::model::Text;
use crate::text;

/// Why a query has no answer. There is never a partial one.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", self.text())]
pub enum QueryError {
    Cancelled,
    /// The query is wrong, unsupported or past a limit; the text says what to write instead.
    Refused(Text),
    /// A rank's tables could not be read again, or the output could not be written.
    Unreadable(Text),
}

impl QueryError {
    pub fn text(&self) -> Text {
        match self {
            QueryError::Cancelled => text!("The query was cancelled.", "查询已取消。"),
            QueryError::Refused(text) | QueryError::Unreadable(text) => text.clone(),
        }
    }
}

pub(super) type Result<T> = std::result::Result<T, QueryError>;

/// A [`QueryError::Refused`] from an English and a Chinese format string.
macro_rules! refusal {
    ($($message:tt)*) => { $crate::sql::QueryError::Refused($crate::text!($($message)*)) };
}
pub(super) use refusal;

/// The refusal of syntax that is not on the allow-list.
pub(super) fn unsupported(syntax: impl ToString) -> QueryError {
    const MAX_CHARACTERS: usize = 80;
    let syntax: String = syntax.to_string().trim().chars().take(MAX_CHARACTERS).collect();
    refusal!(
        "`{syntax}` is not supported. Write it with plain SELECT, JOIN, WHERE, GROUP BY, CASE and subqueries.",
        "不支持 `{syntax}`。请改用普通的 SELECT、JOIN、WHERE、GROUP BY、CASE 和子查询。"
    )
}

pub(super) fn overflow() -> QueryError {
    refusal!(
        "A number is too large. For integers, subtract a start time first or multiply by 1.0.",
        "数值过大。整数请先减去起始时间，或先乘以 1.0。"
    )
}
