//! The database: answers against SQLite's, refusals, limits, paging and the manual.

mod dialect;
mod fixture;
mod oracle;
mod paging;
