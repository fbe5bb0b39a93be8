//! The database: answers against SQLite's, refusals, limits, paging and the manual.

mod analyst;
mod dialect;
mod fixture;
mod generator;
mod grammar;
mod limits;
mod manual;
mod oracle;
mod paging;
mod property;
mod tables;
mod windows;
