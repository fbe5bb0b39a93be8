//! What the benchmark measures npulens against in the browser: the same libraries on the same files, and nothing else.
#![cfg(target_arch = "wasm32")]

mod blocks;
mod passes;
mod storage;
