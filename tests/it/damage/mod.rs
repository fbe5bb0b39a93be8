//! Damaged and absurd input.

pub mod edit;
mod exercise;
mod finds;
pub mod jobs;
pub mod made;
mod seeded;
