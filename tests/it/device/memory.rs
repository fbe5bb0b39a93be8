use super::*;
use crate::support::check;

const GB: i64 = 1_000_000_000;
const STEPS: i64 = 4;
const SAMPLES_PER_STEP: i64 = 2_000;
const SAMPLE_NS: Ns = 50 * US;

/// Weights of 20 GB, and activations that rise to 10 GB and fall again in each step.
fn training(sample: i64) -> i64 {
    20 * GB + 10 * GB - (sample % SAMPLES_PER_STEP - SAMPLES_PER_STEP / 2).abs() * GB / 100
}

fn recorded(allocated: impl Fn(i64) -> i64, reserved: i64, process: i64) -> Script {
    let mut script = Script::empty();
    for step in 1..=STEPS {
        script.step = step as i32;
        script.run(vector("Gelu", SAMPLES_PER_STEP * SAMPLE_NS));
    }
    let component = script.sym("PTA");
    for sample in 0..STEPS * SAMPLES_PER_STEP {
        let (start_ns, allocated_bytes) = (EPOCH + sample * SAMPLE_NS, Some(allocated(sample)));
        let sample =
            MemorySample { component, start_ns, allocated_bytes, reserved_bytes: Some(reserved), ..Default::default() };
        script.profile.detail.memory.push(sample);
    }
    for (name, is_module, bytes) in
        [("APP", false, process), ("APP", true, reserved), ("HCCL", true, process - reserved)]
    {
        let component = script.sym(name);
        let sample =
            MemorySample { component, is_module, start_ns: EPOCH, reserved_bytes: Some(bytes), ..Default::default() };
        script.profile.detail.memory.push(sample);
    }
    script
}

#[test]
fn ordinary_training_passes() {
    let session = recorded(training, 32 * GB, 35 * GB).open();
    assert_quiet(&session);
    for rule in ["memory-leak", "memory-spike", "memory-fragmentation", "memory-outside-pool"] {
        assert_eq!(check(&session, rule).status, Status::Passed, "{rule}");
    }
    let view = session.memory_view(0).unwrap();
    assert!(view.verdict_rules.is_empty() && view.verdict.is_some());
}

#[test]
fn steady_growth_is_a_leak_and_a_single_rise_is_not() {
    let session = recorded(|sample| training(sample) + sample / SAMPLES_PER_STEP * GB / 2, 33 * GB, 35 * GB).open();
    let finding = only(&session, "memory-leak");
    assert_eq!((finding.figures["excess_bytes"], finding.severity, finding.cost_us), (5e8, Severity::High, None));
    assert_quiet(
        &recorded(|sample| training(sample) + (sample / SAMPLES_PER_STEP).min(1) * GB, 33 * GB, 35 * GB).open(),
    );
}

#[test]
fn a_pool_far_above_its_peak_is_fragmented() {
    let session = recorded(training, 50 * GB, 52 * GB).open();
    let finding = only(&session, "memory-fragmentation");
    assert_eq!(finding.figures["excess_bytes"], 20e9);
    assert!(finding.advice.en.contains("PYTORCH_NPU_ALLOC_CONF=expandable_segments:True"));

    for (variable, value, is_on) in [
        ("PYTORCH_NPU_ALLOC_CONF", "expandable_segments:True", true),
        ("PYTORCH_ALLOC_CONF", "max_split_size_mb:512, expandable_segments:True", true),
        ("PYTORCH_NPU_ALLOC_CONF", "pin_memory_expandable_segments:True", false),
    ] {
        let mut script = recorded(training, 50 * GB, 52 * GB);
        script.set(variable, value);
        assert_eq!(only(&script.open(), "memory-fragmentation").advice.en.contains("already on"), is_on, "{value}");
    }
}

#[test]
fn memory_outside_the_pool_names_its_module() {
    let session = recorded(training, 32 * GB, 44 * GB).open();
    assert!(only(&session, "memory-outside-pool").advice.en.starts_with("HCCL holds 12.0 GB"));
}

#[test]
fn a_spike_of_one_sample_survives_thinning_and_names_its_owner() {
    const SPIKE: i64 = 3_333;
    let mut script = recorded(|sample| if sample == SPIKE { 45 * GB } else { training(sample) }, 46 * GB, 48 * GB);
    let at = |sample: i64| Some(EPOCH + sample * SAMPLE_NS);
    let lives = [("aten::softmax", 18, SPIKE, at(SPIKE + 1)), ("aten::mm", 2, 5, None), ("aten::add", 9, 5, at(SPIKE))];
    for (name, size, from, end_ns) in lives {
        let allocation =
            Allocation { name: script.sym(name), bytes: size * GB, start_ns: at(from), end_ns, ..Default::default() };
        script.profile.detail.allocations.push(allocation);
    }
    let session = script.open();
    assert!(only(&session, "memory-spike").advice.en.contains("aten::softmax"));

    let view = session.memory_view(0).unwrap();
    let curve = &view.curves.iter().find(|curve| curve.label.en == "PTA allocated").unwrap().points;
    let peak = ((EPOCH + SPIKE * SAMPLE_NS - session.origin_ns()) as f64 / 1e3, 45_000.0);
    assert!(curve.len() <= 602 && curve.contains(&peak) && view.peak == Some(peak));
    assert_eq!(view.owners.iter().map(|owner| owner.size_mb).collect::<Vec<_>>(), [25_000.0, 18_000.0, 2_000.0]);
    assert_eq!(view.verdict_rules, ["memory-spike"]);
}

#[test]
fn without_records_nothing_is_judged() {
    let session = Script::healthy().open();
    assert_eq!(check(&session, "memory-spike").status, Status::Skipped);
    assert!(session.memory_view(0).is_none());
}
