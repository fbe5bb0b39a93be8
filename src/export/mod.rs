//! The model written out: the vendor's tables, traces, bundles, links and Markdown.

pub mod vendor;
