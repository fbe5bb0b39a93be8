use npulens::model::*;

use super::{Sketch, open};
use crate::support::*;

fn mark(step: i32, start: Ns, end: Ns, host_start: Option<Ns>) -> StepMark {
    let host_start_ns = host_start.map(|time| EPOCH + time);
    StepMark { step, start_ns: EPOCH + start, end_ns: EPOCH + end, host_start_ns, ..StepMark::default() }
}

fn two_bursts() -> Sketch {
    let first = Sketch::rank(0).kernel("A", 10, 30).kernel("B", 20, 30).collective("allReduce", 40, 30);
    first.kernel("A", 110, 20)
}

#[test]
fn a_step_adds_up_and_holds_the_pause_before_the_next() {
    let marks = [mark(3, 10, 70, Some(4)), mark(4, 110, 130, Some(90))];
    let session = open([two_bursts().with(|rank| rank.step_marks = marks.into_iter().collect())]);
    let steps = &session.job().ranks[0].steps;
    let first = steps.get(0);
    assert_eq!((first.step, first.start_ns, first.span_ns), (Some(3), Some(EPOCH + 10), 100));
    assert_eq!((first.compute_ns, first.comm_ns, first.exposed_comm_ns, first.overlapped_ns), (40, 30, 20, 10));
    assert_eq!((first.free_ns, first.preparing_ns), (40, Some(6)));
    assert_eq!((steps.span_ns[1], steps.free_ns[1]), (20, 0));
    assert_eq!(session.detail(0).unwrap().kernels.step, [Some(3), Some(3), Some(4)]);
}

#[test]
fn a_step_that_the_device_timed_keeps_its_own_bounds() {
    let marks = [mark(1, 0, 80, None), mark(2, 100, 140, None)];
    let session = open([two_bursts().with(|rank| rank.step_marks = marks.into_iter().collect())]);
    assert_eq!(session.job().ranks[0].steps.span_ns, [80, 40]);
}

#[test]
fn collectives_without_kernels_make_no_idle_step() {
    let session = open([Sketch::rank(0).collective("allReduce", 0, MS).collective("allReduce", 9 * MS, MS)]);
    assert!(session.job().ranks[0].steps.is_empty());
    assert_eq!(session.report().step_us, None);
}

#[test]
fn host_calls_alone_are_no_device_data_rather_than_idle() {
    let mut sketch = Sketch::rank(0).with(|rank| rank.steps.push(Step { span_ns: MS, free_ns: MS, ..Step::default() }));
    sketch.0.detail.host_calls.add(HostCall { start_ns: EPOCH, dur_ns: MS, ..HostCall::default() });
    let session = open([sketch]);
    assert_eq!(session.report().notices[0].kind, "no-device-data");
    assert!(session.job().ranks[0].steps.is_empty());
    assert!(session.report().findings.is_empty());
}
