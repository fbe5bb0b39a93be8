use npulens::model::Cell;
use npulens::model::StepKind::{Decode, Mixed, Prefill, WarmUp};

use super::*;
use crate::support::{MS, assert_close, check, finding};

/// A step of a server whose attention has these inputs.
fn serve(table: &mut Table, tokens: u32, attention_inputs: &str) {
    let projection = format!("MatMulV2:{tokens},64;64,64>{tokens},64");
    let layer = format!("RmsNorm {projection} FusedInferAttentionScore:{attention_inputs} MatMulV2 Add");
    table.run("GatherV2").repeat(3, &[&layer, MLP]).run("MatMulV2 ArgMaxV2").next_step();
}

/// The inputs of attention with a block table.
fn paged(tokens: u32, requests: u32) -> String {
    format!("{tokens},32,128;999,128,512;999,128,512;;2048,2048;{requests};{requests};;;;;;;;{requests},288")
}

fn decodes(table: &mut Table, steps: usize) {
    (0..steps).for_each(|_| serve(table, 8, &paged(8, 8)));
}

fn kinds(session: &Session) -> Vec<StepKind> {
    session.job().ranks[0].steps.kind.iter().flatten().copied().collect()
}

/// Four decodes, a prefill whose kernels take ten times as long, and two more decodes.
fn with_prefill() -> Table {
    let mut table = Table::new();
    decodes(&mut table, 4);
    table.template.dur_ns *= 10;
    serve(&mut table, 900, &paged(900, 1));
    table.template.dur_ns /= 10;
    decodes(&mut table, 2);
    table
}

#[test]
fn the_rows_of_attention_against_its_requests_give_the_kind() {
    let mut table = Table::new();
    let steps = [(12, paged(12, 12)), (36, paged(36, 12)), (700, paged(700, 1)), (700, paged(700, 9))];
    steps.iter().for_each(|(tokens, inputs)| serve(&mut table, *tokens, inputs));
    serve(&mut table, 20, "20,32,128;20,4,128;20,4,128;;2048,2048;4;4");
    let session = table.open();
    assert_eq!(kinds(&session), [Decode, Decode, Prefill, Mixed, Prefill]);
    assert_eq!(session.job().ranks[0].steps.tokens, [12, 36, 700, 700, 20].map(Some));
}

#[test]
fn without_shapes_the_time_of_the_multiplications_gives_the_kind() {
    let mut table = with_prefill();
    let kernels = &mut table.profile.detail.kernels;
    [&mut kernels.input_shapes, &mut kernels.output_shapes].into_iter().for_each(|shapes| shapes.fill(Sym::NONE));
    let session = table.open();
    assert_eq!(kinds(&session), [Decode, Decode, Decode, Decode, Prefill, Decode, Decode]);
    let first = session.job().ranks[0].steps.get(0);
    assert_eq!((first.tokens, first.graph_ratio), (None, None));
}

#[test]
fn the_report_is_about_one_kind_or_range_at_a_time() {
    const KERNELS: f64 = 33.0;
    let mut session = with_prefill().open();
    let kernel_us = |session: &Session| session.operators_view(None).unwrap().total_us;
    assert_eq!(
        session.report().step_kinds.iter().map(|it| (it.kind, it.steps)).collect_vec(),
        [(Decode, 6), (Prefill, 1)]
    );
    assert_close(session.report().step_us.unwrap(), KERNELS * 11.0, 1.0);
    assert_close(kernel_us(&session), 6.0 * KERNELS * 10.0, 0.1);

    session.set_scope(StepScope { kind: Some(Prefill), steps: Vec::new() }).unwrap();
    assert_eq!(session.report().step_kind, Some(Prefill));
    assert_close(session.report().step_us.unwrap(), KERNELS * 101.0, 1.0);
    assert_close(kernel_us(&session), KERNELS * 100.0, 0.1);

    session.set_scope(StepScope { kind: None, steps: vec![2..=3, 7..=9] }).unwrap();
    assert_eq!(session.scoped_job().ranks[0].steps.step, [2, 3, 7].map(Some));
    assert_close(kernel_us(&session), 3.0 * KERNELS * 10.0, 0.1);
    assert_eq!(number(&session, "SELECT COUNT(*) FROM steps"), 7.0);

    let refused = session.set_scope(StepScope { kind: Some(Prefill), steps: vec![1..=2] }).unwrap_err();
    assert!(refused.to_string().contains("1 to 7 (6 decode, 1 prefill)"), "{refused}");
}

#[test]
fn a_range_of_steps_has_its_own_kernel_times() {
    let mut table = Table::new();
    decodes(&mut table, 3);
    table.template.dur_ns = 15 * US;
    decodes(&mut table, 1);
    let mut session = table.open();
    session.set_scope(StepScope { kind: None, steps: vec![4..=4] }).unwrap();
    assert!(session.kernel_groups(0).iter().all(|group| group.p50_us == 15.0));
}

#[test]
fn only_a_slow_first_step_is_a_warm_up() {
    for (slow, expected) in [(&[0][..], WarmUp), (&[0, 3], Decode), (&[2], Decode)] {
        let mut table = Table::new();
        for step in 0..5 {
            table.gap_ns = if slow.contains(&step) { 50 * US } else { US };
            decodes(&mut table, 1);
        }
        assert_eq!(kinds(&table.open()), [expected, Decode, Decode, Decode, Decode], "{slow:?}");
    }
}

fn paused(pause_ns: Ns) -> Table {
    let mut table = Table::new();
    decodes(&mut table, 3);
    table.template.start_ns += pause_ns;
    decodes(&mut table, 3);
    table
}

#[test]
fn a_pause_without_requests_is_part_of_no_step() {
    let (session, usual) = (paused(900 * MS).open(), paused(0).open());
    assert_eq!(session.job().ranks[0].steps.pause_ns[2], Some(900 * MS));
    assert_eq!(session.report().step_us, usual.report().step_us);
    assert_eq!(session.report().findings.len(), usual.report().findings.len());
}

#[test]
fn queries_show_a_paused_step_as_it_was_recorded() {
    let total_us = |table: Table, column: &str| {
        let rows = table.open().query(&format!("SELECT ROUND(SUM({column})) FROM steps")).unwrap();
        let Cell::Float(total) = rows.rows[0][0] else { panic!("{rows:?}") };
        total
    };
    // Without marks, the vendor's one step runs from the first kernel to the last.
    let unmarked = |mut table: Table| {
        table.profile.detail.kernels.step.fill(None);
        table
    };
    assert!(unmarked(paused(900 * MS)).open().job().ranks[0].steps.pause_ns.contains(&Some(900 * MS)));
    for column in ["span_us", "free_us"] {
        assert_eq!(total_us(unmarked(paused(900 * MS)), column) - total_us(unmarked(paused(0)), column), 900_000.0);
    }
}

#[test]
fn an_evaluation_that_stalls_has_no_pause() {
    let mut table = Table::new();
    for step in 0..6 {
        table.template.start_ns += if step == 3 { 900 * MS } else { 0 };
        table.repeat(3, &["RmsNorm MatMulV2 FlashAttentionScore:8,12,128,64;8,12,128,64 MatMulV2", MLP]).next_step();
    }
    assert_eq!(table.open().job().ranks[0].steps.pause_ns, [None; 6]);
}

#[test]
fn a_rank_that_rests_while_another_waits_for_it_has_no_pause() {
    let (resting, mut waiting) = (paused(900 * MS), Table::new());
    decodes(&mut waiting, 3);
    waiting.template.dur_ns = 900 * MS;
    waiting.run("transfer").template.dur_ns = 10 * US;
    decodes(&mut waiting, 3);
    let session = Session::from_profiles(vec![resting.profile, waiting.profile]);
    assert_eq!(session.job().ranks[0].steps.pause_ns, [None; 6]);
}

#[test]
fn steps_that_fall_out_of_the_graph_cost_their_idle_time() {
    let open = |eager_steps: &[usize]| {
        let mut table = Table::new();
        for step in 0..10 {
            let (model_id, gap_ns, tokens) =
                if eager_steps.contains(&step) { (None, 31 * US, 48) } else { (Some(4), US, 32) };
            (table.template.model_id, table.gap_ns) = (model_id, gap_ns);
            serve(&mut table, tokens, &paged(tokens, tokens));
        }
        table.open()
    };
    let session = open(&[3, 6]);
    let found = finding(&session, "eager-fallback").unwrap();
    assert_close(found.cost_us.unwrap(), 2.0 * 33.0 * 30.0 / 10.0, 2.0);
    assert!(found.advice.en.contains("up to 32 tokens, and the eager ones up to 48"), "{}", found.advice);
    assert_eq!(session.query(&found.evidence).unwrap().rows.len(), 10);
    for eager_steps in [&[][..], &(0..10).collect_vec()] {
        assert_eq!(check(&open(eager_steps), "eager-fallback").status, Status::Passed);
    }
}
