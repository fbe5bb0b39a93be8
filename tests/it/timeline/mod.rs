//! The timeline: its index against brute force, and its answers on hand-made, simulated and real jobs.

mod jobs;
mod pixels;
mod selection;

use npulens::session::timeline::{FrameRequest, Timeline};

/// A run of a frame: its first pixel, the pixel past it, its source and shade, its row and its label.
type Run = [u32; 5];

/// Reads a frame as the page does; `None` is a row that is still to come.
fn frame(timeline: &mut Timeline, request: &FrameRequest) -> Vec<Option<Vec<Run>>> {
    let bytes = timeline.frame(request).into_bytes();
    let mut words = bytes.chunks_exact(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).skip(1);
    let mut next = || words.next().unwrap();
    let rows = request.rows.iter().map(|_| {
        let count = next();
        (count != u32::MAX).then(|| (0..count).map(|_| std::array::from_fn(|_| next())).collect())
    });
    rows.collect()
}
