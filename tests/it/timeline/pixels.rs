//! Rows and pixels against brute force.

use std::cmp::Reverse;

use fastrand::Rng;
use itertools::Itertools;
use npulens::model::Ns;
use npulens::timeline::{Pixels, Slice, Source, Track, nest};

use crate::support::EPOCH;

const SEEDS: u64 = 300;

/// Instants, short and long slices, which nest, overlap partly and coincide.
fn random_slices(rng: &mut Rng, span: Ns) -> Vec<Slice> {
    let slices = (0..rng.u32(0..200)).map(|row| {
        let longest = [0, 3, span / 100, span / 5][rng.usize(0..4)];
        let start = EPOCH + rng.i64(0..=span);
        Slice { start, end: start + rng.i64(0..=longest), row, ..Slice::default() }
    });
    slices.collect()
}

fn assert_brute_force(track: &Track, (from, to, width): (Ns, Ns, u16), weight: fn(&Slice) -> Ns, seed: u64) {
    let mut drawn = vec![None; width.into()];
    for run in track.runs(&Pixels::new(from, to, width)) {
        run.pixels.for_each(|pixel| assert_eq!(drawn[pixel as usize].replace(run.slice), None));
    }
    let edge = |pixel: usize| from + (to - from) * pixel as Ns / Ns::from(width);
    for (pixel, drawn) in drawn.into_iter().enumerate() {
        let (left, right) = (edge(pixel), edge(pixel + 1).max(edge(pixel) + 1));
        let touching = track.slices().iter().filter(|it| it.start < right && (it.end > left || it.start >= left));
        assert_eq!(drawn, touching.max_by_key(|it| (weight(it), Reverse(it.start))), "seed {seed}, pixel {pixel}");
    }
}

fn random_window(rng: &mut Rng, span: Ns) -> (Ns, Ns, u16) {
    let (from, length) = (EPOCH + rng.i64(-span / 4..span), (2 * span) >> rng.u32(0..10));
    (from, from + length, rng.u16(1..80))
}

#[test]
fn each_pixel_shows_the_longest_slice_that_touches_it() {
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let span = [50, 5_000, 1_000_000_000][rng.usize(0..3)];
        for track in nest(random_slices(&mut rng, span)) {
            assert_brute_force(&track, random_window(&mut rng, span), |it| it.end - it.start, seed);
            assert_brute_force(&track, (EPOCH, EPOCH + span, rng.u16(1..9)), |it| it.end - it.start, seed);
        }
    }
}

#[test]
fn each_pixel_of_a_counter_shows_its_highest_reading() {
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let readings = (0..100).map(|index| {
            let start = EPOCH + index * 10;
            Slice { start, end: start + 10, source: Source::Counter, row: rng.u32(0..20), ..Slice::default() }
        });
        let track = Track::new(readings.collect());
        assert_brute_force(&track, random_window(&mut rng, 1_000), |it| it.row.into(), seed);
    }
}

#[test]
fn no_slice_is_dropped_and_none_covers_another() {
    for seed in 0..SEEDS {
        let slices = random_slices(&mut Rng::with_seed(seed), 2_000);
        let tracks = nest(slices.clone());
        let kept = tracks.iter().flat_map(Track::slices).copied().sorted_by_key(|slice| slice.row).collect_vec();
        assert_eq!(kept, slices, "seed {seed}");
        for (left, right) in tracks.iter().flat_map(|track| track.slices().iter().tuple_windows()) {
            assert!(left.end <= right.start && left.start < right.start, "seed {seed}");
        }
    }
}

#[test]
fn a_call_lies_below_its_caller_even_where_a_higher_row_is_free() {
    let spans = [(0, 10), (2, 4), (5, 20), (12, 14), (20, 30)];
    let slices = spans.map(|(start, end)| Slice { start, end, ..Slice::default() });
    let starts =
        nest(slices.into()).iter().map(|row| row.slices().iter().map(|it| it.start).collect_vec()).collect_vec();
    assert_eq!(starts, [vec![0, 20], vec![2, 5], vec![12]]);
}
