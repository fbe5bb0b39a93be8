//! The model written out: the vendor's tables, traces, bundles, links and Markdown.

pub mod bundle;
pub mod identifiers;
pub mod link;
pub mod markdown;
pub mod vendor;
