//! The model written out: the vendor's tables, traces, bundles, links and Markdown.

pub mod bundle;
pub mod choose;
pub mod link;
pub mod markdown;
mod texts;
pub mod vendor;
