//! Bundles, links, Markdown and the comparison of two runs.

mod packed;
