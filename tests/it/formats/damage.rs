//! No damage makes an importer panic or leaves a file unaccounted for.

use npulens::Session;
use npulens::files::{File, Tree};

use super::samples::*;
use super::{databases, traces};

fn damaged(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    const TELLING: &[&[u8]] = &[b"-", b"9999999999999999999", b"e99", b"\"", b",", b"\n", b"{", b"}", b"\xff", b"0"];
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        match random.u8(..5) {
            0 => bytes.truncate(at),
            1 => bytes.extend_from_within(at..),
            2 => _ = bytes.splice(at..at, random.choice(TELLING).unwrap().iter().copied()),
            _ => bytes.iter_mut().skip(at).take(random.usize(1..4)).for_each(|byte| *byte = random.u8(..)),
        }
    }
    bytes
}

#[test]
fn seeded_damage_is_survived_and_accounted_for() {
    let whole = capture("a", 0, 0);
    let samples: [File; 7] = [
        file("kernel_details.csv", KERNEL_TABLE),
        file("step_trace_time.csv", STEP_TABLE),
        file("communication.json", COMMUNICATION),
        traces::sample(),
        databases::sample(),
        file("a.zip", zipped(&whole)),
        file("a.tar.gz", gzipped(tarred(&whole))),
    ];
    let mut random = fastrand::Rng::with_seed(5);
    for sample in samples {
        let bytes = bytes_of(&sample);
        for _ in 0..300 {
            let tree: Tree = [file(&sample.path, damaged(&bytes, &mut random))].into_iter().collect();
            let listed: Vec<String> = match Session::open(&tree) {
                Ok(session) => session.files().map(|status| status.path.clone()).collect(),
                Err(error) => error.files.into_iter().map(|status| status.path).collect(),
            };
            assert!(listed.contains(&sample.path));
        }
    }
}
