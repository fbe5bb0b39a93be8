//! Steps that nothing marks.

use npulens::Session;
use npulens::model::*;
use npulens::simulate::{Fault, Spec};

use super::{assert_within, first, small};
use crate::support::{EPOCH, US, simulated};

/// One rank that runs these kernels for 10 µs each, and pauses for 300 µs before an `Embedding`.
fn capture<'a>(names: impl Iterator<Item = &'a str>) -> Session {
    let (mut profile, mut start_ns) = (Profile::default(), EPOCH);
    for text in names {
        let name = profile.rank.strings.intern(text);
        start_ns += if text == "Embedding" { 310 * US } else { 10 * US };
        profile.detail.kernels.push(Kernel { name, op_type: name, start_ns, dur_ns: 10 * US, ..Kernel::default() });
    }
    Session::from_profiles(vec![profile])
}

/// 23 kernels.
fn decode_step() -> Vec<&'static str> {
    [&["Embedding"][..], &["Norm", "MatMul", "Attention", "MatMul", "Add"].repeat(4), &["Head", "ArgMax"]].concat()
}

#[test]
fn decode_steps_are_found_even_if_the_capture_is_cut_within_one() {
    for (skipped, taken, whole) in [(0, 230, 10), (9, 230 - 13, 8), (9, 208, 8)] {
        let session = capture(decode_step().repeat(10).into_iter().skip(skipped).take(taken));
        let steps = &session.job().ranks[0].steps;
        assert_eq!(steps.inferred, vec![true; whole], "{skipped} {taken}");
        assert!(steps.compute_ns.iter().all(|&ns| ns == 230 * US));
        let firsts = session.query("SELECT name FROM kernels JOIN steps USING (rank, step, start_ns)").unwrap();
        assert_eq!(firsts.rows, vec![vec![Cell::Text("Embedding".into())]; whole]);
    }
}

#[test]
fn a_loop_over_a_few_kernels_has_no_steps() {
    for body in [&["MatMul"][..], &["Cast", "MatMul"], &["Fill", "Cast", "Mul", "Add", "Cast", "Sum"]] {
        assert_eq!(capture(body.repeat(200).into_iter()).job().ranks[0].steps.inferred, [false]);
    }
}

#[test]
fn a_job_without_marks_has_the_steps_and_the_culprit_of_one_with_them() {
    let spec = Spec { steps: 5, faults: vec![Fault::SlowKernels { rank: 1, share: 0.3 }], ..small(2, 2, 1) };
    let (marked, unmarked) = (simulated(spec.clone()), simulated(Spec { step_marks: false, ..spec }));
    assert!(unmarked.job().ranks.iter().all(|rank| rank.steps.inferred == [true; 5]));
    assert_within(unmarked.report().step_us.unwrap(), marked.report().step_us.unwrap(), 0.01);
    assert_within(first(&unmarked, "slow-rank").cost_us.unwrap(), first(&marked, "slow-rank").cost_us.unwrap(), 0.05);
}
