//! Damaged and absurd input.

mod edit;
mod exercise;
mod finds;
mod jobs;
mod seeded;
