//! Damaged and absurd input.

mod edit;
mod exercise;
mod finds;
pub mod jobs;
mod seeded;
