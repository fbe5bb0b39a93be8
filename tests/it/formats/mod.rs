//! Every form in which a profile arrives.

mod agreement;
mod samples;
mod text;
