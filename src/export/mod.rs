//! The model written out: the vendor's tables, traces, bundles, links and Markdown.

pub mod bundle;
mod fields;
pub mod identifiers;
pub mod link;
pub mod markdown;
mod texts;
pub mod vendor;
