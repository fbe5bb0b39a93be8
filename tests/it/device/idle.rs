use super::*;
use crate::support::check;

fn idle_ns(session: &Session, cause: IdleCause) -> Ns {
    digest(session).idle.iter().filter(|row| row.cause == cause).map(|row| row.idle_ns).sum()
}

/// A gap of 20 ms that one host call fills.
fn stalled_in(layer: Layer, name: &str) -> Script {
    let mut script = Script::healthy();
    script.host(layer, name, 0, 20 * MS - 10 * US);
    script.run_after(20 * MS, MATMUL);
    script
}

fn launched_late(op: Op) -> Script {
    let mut script = Script::healthy();
    (0..100).for_each(|_| script.run_after(200 * US, op));
    script
}

#[test]
fn a_stall_is_billed_to_the_call_that_fills_it() {
    let cases = [
        (Layer::Gc, "GC", "garbage-collection", None),
        (Layer::Framework, "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", "data-loading", None),
        (Layer::Acl, "aclopCompileAndExecute", "compilation", Some("every-step")),
        (Layer::Acl, "aclrtMallocPhysical", "allocation-stalls", Some("allocate")),
        (Layer::Acl, "aclrtMallocHost", "allocation-stalls", Some("pinned")),
        (Layer::Framework, "gloo:all_reduce", "host-communication", None),
        (Layer::Acl, "aclrtFree", "allocation-stalls", Some("free")),
        (Layer::Acl, "aclrtSynchronizeStream", "host-sync", Some("launch-blocking")),
        (Layer::Python, "/home/someone/train.py(80): write_log", "host-pause", None),
        (Layer::Framework, "Torch-Compiled Region", "host-pause", None),
    ];
    for (layer, name, rule, variant) in cases {
        let session = stalled_in(layer, name).open();
        let finding = only(&session, rule);
        assert_costs(finding, 20 * MS);
        assert_eq!(finding.variant.as_deref(), variant, "{name}");
    }
}

#[test]
fn a_pause_names_the_users_function_without_its_folder() {
    let session = stalled_in(Layer::Python, "/home/someone/train.py(80): write_log").open();
    let advice = &only(&session, "host-pause").advice.en;
    assert!(advice.contains(" train.py(80): write_log") && !advice.contains("someone"), "{advice}");
}

#[test]
fn host_calls_cost_nothing_while_the_device_is_busy() {
    let mut script = Script::healthy();
    script.host(Layer::Gc, "GC", -90 * MS, 20 * MS);
    script.host(Layer::Framework, "enumerate(DataLoader)#next", -70 * MS, 20 * MS);
    script.host(Layer::Acl, "aclopCompileAndExecute", -50 * MS, 20 * MS);
    script.host(Layer::Acl, "aclrtMalloc", -30 * MS, 20 * MS);
    script.run(MATMUL);
    let session = script.open();
    assert_quiet(&session);
    for rule in ["garbage-collection", "data-loading", "compilation", "allocation-stalls", "host-sync", "launch-bound"]
    {
        assert_eq!(check(&session, rule).status, Status::Passed, "{rule}");
    }
}

#[test]
fn a_collection_inside_the_loader_is_billed_once() {
    let mut script = Script::healthy();
    script.host(Layer::Framework, "enumerate(DataLoader)#next", 0, 20 * MS);
    script.host(Layer::Gc, "GC", 5 * MS, 8 * MS);
    script.run_after(21 * MS, MATMUL);
    let session = script.open();
    let split = [IdleCause::Gc, IdleCause::Data, IdleCause::Launch].map(|cause| idle_ns(&session, cause));
    assert_eq!(split, [8 * MS, 12 * MS, MS]);
}

#[test]
fn a_background_thread_holds_nothing_up() {
    let mut script = stalled_in(Layer::Acl, "aclrtSynchronizeEvent");
    let calls = &mut script.profile.detail.host_calls;
    let watchdog = calls.layer.iter().position(|&layer| layer == Layer::Acl).unwrap();
    calls.thread[watchdog] = MAIN_THREAD + 1;
    only(&script.open(), "host-pause");
}

#[test]
fn the_gap_after_a_wait_is_the_waits_and_names_its_source() {
    let mut script = Script::healthy();
    let item = script.host(Layer::Framework, "aten::item", -50 * MS, 50 * MS + 9 * US) as usize;
    script.profile.detail.host_calls.stack[item] =
        script.sym("/opt/site-packages/torch/_tensor.py(9): item\n/home/someone/train.py(41): log_loss");
    script.host(Layer::Acl, "aclrtSynchronizeStream", -49 * MS, 49 * MS + 5 * US);
    script.run_after(4 * MS, MATMUL);
    (0..4).for_each(|_| script.run(MATMUL));
    let session = script.open();
    let finding = only(&session, "host-sync");
    assert_costs(finding, 4 * MS);
    assert_eq!(finding.variant.as_deref(), Some("calls"));
    let named = "aclrtSynchronizeStream within aten::item, called from train.py(41): log_loss";
    assert!(finding.advice.en.contains(named), "{}", finding.advice);
}

#[test]
fn a_wait_on_an_idle_device_is_not_why_it_is_idle() {
    let mut script = Script::healthy();
    script.host(Layer::Acl, "aclrtSynchronizeDevice", MS, 20 * US);
    script.run_after(8 * MS, MATMUL);
    let session = script.open();
    only(&session, "launch-bound");
    assert_eq!(idle_ns(&session, IdleCause::Sync), 20 * US);
}

#[test]
fn launch_bound_advice_fits_the_kind_of_job() {
    let cases = [
        ("PagedAttention", "inference", "cudagraph_mode", "TASK_QUEUE_ENABLE"),
        ("GeluGrad", "training", "TASK_QUEUE_ENABLE", "vLLM"),
        ("Gelu", "inference", "kernel benchmark", "vLLM"),
    ];
    for (op_type, variant, named, unnamed) in cases {
        let session = launched_late(vector(op_type, 10 * US)).open();
        let finding = only(&session, "launch-bound");
        assert_costs(finding, 20 * MS);
        assert_eq!(finding.variant.as_deref(), Some(variant));
        let advice = &finding.advice.en;
        assert!(advice.contains(named) && !advice.contains(unnamed) && !advice.contains("Profiling"), "{advice}");
    }
}

#[test]
fn the_profilers_overhead_is_said_once() {
    let mut script = launched_late(MATMUL);
    script.profile.rank.meta.settings.with_stack = Some(true);
    script.host(Layer::Gc, "GC", 0, 30 * MS);
    script.run_after(30 * MS, MATMUL);
    let session = script.open();
    let says_it = device_findings(&session).into_iter().map(|finding| finding.advice.en.contains("with_stack"));
    assert_eq!(says_it.collect::<Vec<_>>(), [true, false]);
}

#[test]
fn settings_are_named_only_beside_a_cost() {
    let configure = |mut script: Script| {
        script.set("ASCEND_GLOBAL_LOG_LEVEL", "0");
        script.profile.rank.meta.settings.with_stack = Some(true);
        script.open()
    };
    assert_quiet(&configure(Script::healthy()));
    let session = configure(launched_late(MATMUL));
    let advice = &only(&session, "launch-bound").advice.en;
    assert!(advice.contains("ASCEND_GLOBAL_LOG_LEVEL") && advice.contains("Profiling with with_stack"), "{advice}");
}

#[test]
fn without_host_calls_the_cause_is_unknown_and_the_finding_unconfirmed() {
    let mut script = launched_late(MATMUL);
    script.profile.detail.host_calls = HostCalls::default();
    let session = script.open();
    assert_eq!(idle_ns(&session, IdleCause::Unknown), 20 * MS);
    assert_eq!(only(&session, "launch-bound").variant.as_deref(), Some("unconfirmed"));
    assert_eq!(check(&session, "compilation").status, Status::Skipped);
}

#[test]
fn gaps_before_launched_kernels_are_not_the_hosts() {
    for (l2_cache, variant) in [(None, "dependencies"), (Some(true), "l2-counters")] {
        let mut script = Script::healthy();
        script.profile.rank.meta.settings.l2_cache = l2_cache;
        script.host(Layer::Acl, "aclrtSynchronizeDevice", -MS, 200 * MS);
        for _ in 0..100 {
            script.now += 90 * US;
            script.run(vector("Gelu", 10 * US));
        }
        let session = script.open();
        let finding = only(&session, "queued-gaps");
        assert_costs(finding, 9 * MS);
        assert_eq!(finding.variant.as_deref(), Some(variant));
    }
}

#[test]
fn a_copy_task_explains_its_gap() {
    let mut script = Script::healthy();
    let copy = Task { task_type: script.sym("MEMCPY_ASYNC"), start_ns: script.now, dur_ns: 6 * MS, ..Task::default() };
    script.profile.detail.tasks.push(copy);
    script.now += 6 * MS;
    script.run(MATMUL);
    assert_costs(only(&script.open(), "memory-copies"), 6 * MS);
}

#[test]
fn compiling_in_the_first_step_alone_is_warm_up() {
    let mut script = stalled_in(Layer::Acl, "aclopCompileAndExecute");
    script.step = 2;
    script.run(MATMUL);
    let session = script.open();
    let finding = only(&session, "compilation");
    assert_costs(finding, 10 * MS);
    assert_eq!(finding.variant.as_deref(), Some("warm-up"));
}

fn recorded_step(span_ns: Ns, free_ns: Ns) -> Step {
    Step { step: Some(1), span_ns, free_ns, compute_ns: span_ns - free_ns, ..Step::default() }
}

#[test]
fn causes_add_up_to_a_recorded_step_table_that_disagrees_with_the_kernels() {
    for (free_ns, unknown_ns) in [(19_900 * US + 1, 0), (23 * MS, 3 * MS)] {
        let mut script = stalled_in(Layer::Gc, "GC");
        script.profile.rank.steps.push(recorded_step(script.now - EPOCH, free_ns));
        let session = script.open();
        assert_eq!(digest(&session).idle.idle_ns.iter().sum::<Ns>(), free_ns);
        assert_eq!(idle_ns(&session, IdleCause::Unknown), unknown_ns);
    }
}

#[test]
fn loading_data_before_the_first_step_counts_unless_the_host_runs_ahead() {
    let open = |lead_ns: Ns| {
        let mut script = Script::empty();
        script.host(Layer::Framework, "enumerate(DataLoader)#next", -30 * MS, 25 * MS);
        script.run(vector("Gelu", 100 * MS));
        script.launch(vector("Gelu", US), -lead_ns);
        script.profile.rank.steps.push(Step { preparing_ns: Some(30 * MS), ..recorded_step(100 * MS + US, 0) });
        script.open()
    };
    let session = open(10 * US);
    assert_costs(only(&session, "data-loading"), 25 * MS);
    assert!(digest(&session).idle.is_empty());
    assert_quiet(&open(50 * MS));
}

#[test]
fn a_step_table_alone_shows_only_that_the_device_is_idle() {
    let open = |free_ns| {
        let mut profile = Profile::default();
        profile.rank.steps.push(recorded_step(100 * MS, free_ns));
        Session::from_profiles(vec![profile])
    };
    assert_quiet(&open(8 * MS));
    let session = open(30 * MS);
    assert_eq!(only(&session, "unexplained-idle").cost_us, Some(20_000.0));
    assert_eq!(idle_ns(&session, IdleCause::Unknown), 30 * MS);
}

#[test]
fn a_cause_that_ranks_share_is_one_finding_at_one_ranks_price() {
    let profiles = (0..4).map(|_| stalled_in(Layer::Gc, "GC").profile);
    let session = Session::from_profiles(profiles.collect());
    let finding = only(&session, "garbage-collection");
    assert_costs(finding, 20 * MS);
    assert_eq!(finding.ranks, [0, 1, 2, 3]);
}

#[test]
fn tearing_down_after_the_last_kernel_delays_nothing() {
    let mut script = Script::healthy();
    script.profile.detail.kernels.step[0] = None;
    script.host(Layer::Acl, "aclrtFree", 0, 30 * MS);
    script.profile.rank.steps.push(Step { step: None, ..recorded_step(130 * MS, 30 * MS) });
    let session = script.open();
    assert_quiet(&session);
    assert_eq!(idle_ns(&session, IdleCause::Setup), 30 * MS);
}
