//! Every form in which a profile arrives.

mod text;
