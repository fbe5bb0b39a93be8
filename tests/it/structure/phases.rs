use npulens::model::Phase::{Backward, Forward, Optimizer, Recompute};

use super::*;
use crate::support::{MS, assert_close, check, finding};

const LOSS: &str = "RmsNorm MatMulV2 Exp Log Fill Mul MatMulV2 MatMulV2 RmsNormGrad";
const UPDATE: &str = "LpNormV2 Mul ApplyAdamW Cast";

fn phases(session: &Session) -> Vec<(usize, Option<Phase>)> {
    runs(session, |kernel| kernel.phase)
}

#[test]
fn the_backward_pass_begins_at_the_seed_of_the_gradient() {
    let mut table = Table::new();
    table.run("ZerosLike GatherV2").repeat(3, &[ATTENTION, MLP]).run(LOSS).repeat(3, &[BACKWARD_LAYER]).run(UPDATE);
    let session = table.run("Greater").open();
    assert_eq!(
        phases(&session),
        [(1, None), (38, Some(Forward)), (50, Some(Backward)), (4, Some(Optimizer)), (1, None)]
    );
    assert_eq!(session.report().step_kind, Some(StepKind::Train));
    assert_eq!(check(&session, "recomputation").status, Status::Passed);
}

#[test]
fn checking_a_bucket_does_not_end_the_backward_pass() {
    let mut table = Table::new();
    table.repeat(4, &[ATTENTION, MLP]).run(LOSS).repeat(2, &[BACKWARD_LAYER, "LpNormV2", BACKWARD_LAYER]).run(UPDATE);
    let session = table.open();
    assert_eq!(phases(&session), [(48, Some(Forward)), (67, Some(Backward)), (4, Some(Optimizer))]);
    assert_eq!(structure(&session).layers.layer, [0, 1, 2, 3, 0, 1, 2, 3]);
}

#[test]
fn a_pipeline_stage_turns_at_its_transfers() {
    let mut table = Table::new();
    for forward in [true, true, false, true, false, false] {
        table.run("transfer").repeat(3, if forward { &[ATTENTION, MLP] } else { &[BACKWARD_LAYER] });
    }
    let session = table.open();
    assert_eq!(
        phases(&session),
        [(66, Some(Forward)), (45, Some(Backward)), (33, Some(Forward)), (90, Some(Backward))]
    );
    let passes =
        runs(&session, |kernel| (kernel.phase, kernel.micro_batch)).into_iter().map(|(_, (_, pass))| pass.unwrap());
    assert_eq!(passes.collect_vec(), [0, 1, 0, 2, 1, 2]);
}

#[test]
fn recomputed_layers_are_found_without_a_trace_and_priced() {
    for (head, turn) in [("GatherV2", LOSS), ("transfer", "transfer")] {
        let mut table = Table::new();
        table.run(head).repeat(4, &[ATTENTION, MLP]).run(turn).repeat(4, &[ATTENTION, MLP, BACKWARD_LAYER]);
        let session = table.run(UPDATE).open();
        let recomputed = runs(&session, |kernel| kernel.layer.filter(|_| kernel.phase == Some(Recompute)));
        let recomputed = recomputed.into_iter().filter_map(|(count, layer)| Some((count, layer?))).collect_vec();
        assert_eq!(recomputed, [(11, 3), (11, 2), (11, 1), (11, 0)], "{turn}");
        assert_close(finding(&session, "recomputation").unwrap().cost_us.unwrap(), 44.0 * 10.0, 0.1);
    }
}

#[test]
fn a_pass_without_gradients_is_no_recomputation() {
    let mut table = Table::new();
    table.repeat(2, &["GatherV2", ATTENTION, MLP, ATTENTION, MLP, "MatMulV2"]).repeat(2, &[BACKWARD_LAYER]);
    assert_eq!(structure(&table.open()).model_steps.recompute_ns, [Some(0)]);
}

/// Host calls that nest as they are written: each is `depth name` or `depth name #sequence`, and a `*` launches a kernel.
fn traced(calls: &[&str]) -> Session {
    let mut table = Table::new();
    let parsed = calls.iter().map(|line| line.split_once(' ').unwrap()).collect_vec();
    for (index, &(depth, call)) in parsed.iter().enumerate() {
        let inner = parsed[index + 1..].iter().take_while(|(other, _)| *other > depth).count();
        let (name, sequence) = call.trim_end_matches('*').split_once(" #").unwrap_or((call.trim_end_matches('*'), ""));
        let layer = if name.contains(".py(") || name.starts_with("nn.") { Layer::Python } else { Layer::Framework };
        let host_call = HostCall {
            layer,
            name: table.sym(name),
            start_ns: EPOCH - MS + index as Ns * US,
            dur_ns: (inner as Ns + 1) * US - depth.parse::<Ns>().unwrap() - 1,
            sequence: sequence.parse().ok(),
            ..HostCall::default()
        };
        table.template.operator_id = Some(table.profile.detail.host_calls.add(host_call));
        table.run(if call.ends_with('*') { "Mul" } else { "" });
    }
    table.open()
}

#[test]
fn a_backward_kernel_has_the_module_and_line_of_its_forward_operator() {
    let session = traced(&[
        "0 nn.Module: Net_0",
        "1 /home/ann/net.py(20): forward",
        "2 aten::view #7",
        "2 nn.Module: Linear_0",
        "3 /usr/lib/python3.11/site-packages/torch/nn/linear.py(9): forward",
        "4 aten::mm #7*",
        "2 CheckpointFunction #8",
        "3 nn.Module: Block_0",
        "4 aten::mul*",
        "0 autograd::engine::evaluate_function: CheckpointFunctionBackward",
        "1 CheckpointFunctionBackward #8",
        "2 nn.Module: Block_0",
        // The backward thread counts for itself, and may reach a number that the forward pass used.
        "3 aten::mul #7*",
        "2 autograd::engine::evaluate_function: MulBackward0",
        "3 MulBackward0 #7",
        "4 aten::mul*",
        "0 autograd::engine::evaluate_function: MmBackward0",
        "1 MmBackward0 #7",
        "1 aten::sum*",
        "0 Optimizer.step#SGD.step",
        "1 aten::add_*",
    ]);
    let (strings, detail) = (&session.job().ranks[0].strings, session.detail(0).unwrap());
    let found = detail.kernels.iter().map(|kernel| (kernel.phase.unwrap(), &strings[kernel.module])).collect_vec();
    let expected = [
        (Forward, "Linear_0"),
        (Forward, "Block_0"),
        (Recompute, "Block_0"),
        (Backward, "Block_0"),
        (Backward, "Linear_0"),
        (Optimizer, ""),
    ];
    assert_eq!(found, expected);
    assert_eq!(&strings[detail.kernels.source[4]], "net.py(20): forward");
    let in_net = "SELECT total_us FROM modules WHERE module = 'Net_0' AND phase = 'backward'";
    assert_eq!(number(&session, in_net), 20.0);
}
