//! Two runs that differ in their kinds of step, their data, their operators or their vendor; and the gate.

use std::path::Path;

use itertools::Itertools;
use npulens::analysis::compare::{Comparison, Fate, MatchedBy, Verdict};
use npulens::model::StepKind;

use super::*;
use crate::formats::samples::{file, files_of, open_files};
use crate::support::*;

fn compared(base: &Session, new: &Session) -> Comparison {
    new.compared_with(&base.totals())
}

#[track_caller]
fn assert_adds_up(comparison: &Comparison) {
    let step = comparison.step.as_ref().unwrap();
    assert_close(comparison.parts.iter().map(|part| part.base_us).sum(), step.base_us, 0.01);
    assert_close(comparison.parts.iter().map(|part| part.new_us).sum(), step.new_us, 0.01);
}

/// The profiles of a session, with all that happens in decode steps taking `factor` times as long.
fn with_slower_decode(session: &Session, factor: f64) -> Session {
    let steps = &session.job().ranks[0].steps;
    let spans =
        steps.iter().filter(|step| step.kind == Some(StepKind::Decode)).map(|it| (it.start_ns.unwrap(), it.span_ns));
    let spans = spans.collect_vec();
    let later = |time: i64| {
        let decoding: i64 = spans.iter().map(|&(start, span)| (time - start).clamp(0, span)).sum();
        time + (decoding as f64 * (factor - 1.0)) as i64
    };
    let tables = files_of(&corpus("../cases/blame/decode-and-prefill/input"), |name| name != "step_trace_time.csv");
    open_files(tables.into_iter().filter(|it| !it.name().starts_with("comm")).map(|table| {
        if table.name() != "kernel_details.csv" {
            return table;
        }
        let bytes = bytes_of(&table);
        let (mut reader, mut writer) = (csv::Reader::from_reader(&bytes[..]), csv::Writer::from_writer(Vec::new()));
        let headers = reader.headers().unwrap().clone();
        let [start, duration] =
            ["Start Time(us)", "Duration(us)"].map(|name| headers.iter().position(|it| it == name).unwrap());
        writer.write_record(&headers).unwrap();
        for record in reader.records() {
            let mut cells = record.unwrap().iter().map(str::to_owned).collect_vec();
            let (whole, fraction) = cells[start].trim().split_once('.').unwrap();
            let from: i64 = format!("{whole}{fraction:0<3}").parse().unwrap();
            let to = from + (cells[duration].parse::<f64>().unwrap() * 1e3) as i64;
            let text = |ns: i64| format!("{}.{:03}", ns / 1000, ns % 1000);
            (cells[start], cells[duration]) = (text(later(from)), text(later(to) - later(from)));
            writer.write_record(&cells).unwrap();
        }
        file(&table.path, writer.into_inner().unwrap())
    }))
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_slower_decode_is_found_among_prefills() {
    let job = open_corpus("../cases/blame/decode-and-prefill");
    let (base, new) = (with_slower_decode(&job, 1.0), with_slower_decode(&job, 1.12));
    let decode = compared(&base, &new);
    assert_eq!(
        (decode.verdict, decode.step_kind, decode.same_work),
        (Verdict::Slower, Some(StepKind::Decode), Some(true))
    );
    assert_close(decode.step.as_ref().unwrap().ratio.unwrap(), 1.12, 0.005);
    assert_adds_up(&decode);
    let prefill = new.compared_in_kind(&base.totals(), Some(StepKind::Prefill));
    assert_eq!((prefill.step_kind, prefill.step_kinds.len()), (Some(StepKind::Prefill), 2));
    assert_close(prefill.step.unwrap().ratio.unwrap(), 1.0, 0.005);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_kernel_table_that_one_rank_lacks_is_a_note_and_no_saving() {
    let files = files_of(&corpus("torch-pp2dp2/input"), |_| true);
    let is_lost = |file: &File| file.path.contains("rank_2") && file.name() == "kernel_details.csv";
    let comparison = compared(&open_files(files.clone()), &open_files(files.into_iter().filter(|file| !is_lost(file))));
    assert!(comparison.notes.iter().any(|note| note.en.starts_with("Kernels are not compared")), "{comparison:?}");
    assert!(comparison.kernel_types.is_empty() && comparison.kernel_shapes.is_empty());
    assert!(comparison.parts.iter().all(|part| part.change_us.abs() < 1.0), "{:?}", comparison.parts);
    assert!(comparison.findings.iter().all(|finding| matches!(finding.fate, Fate::Stayed | Fate::Unchecked)));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn one_model_at_two_levels_has_no_invented_change() {
    let comparison = compared(&open_corpus("torch-dp-text-level0"), &open_corpus("torch-dp-text-level1"));
    assert_eq!(comparison.same_work, Some(true), "{:?}", comparison.notes);
    // Only level 1 has the calls that show compiling.
    assert!(comparison.lines.iter().all(|line| line.kind != "idle"));
    assert!(comparison.kernel_types.iter().all(|row| row.base_calls == row.new_calls), "{:?}", comparison.kernel_types);
    assert!(comparison.operators.iter().all(|row| row.matched_by != MatchedBy::Nothing));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn two_vendors_compare_by_category_operator_and_module() {
    let [h100, mi300] = ["h100", "mi300"].map(|gpu| open_corpus(&format!("../samples/gpu-qwen-{gpu}")));
    let comparison = compared(&h100, &mi300);
    assert!(comparison.same_work == Some(true) && comparison.kernel_types.is_empty(), "{:?}", comparison.notes);
    assert_adds_up(&comparison);
    // TraceLens's times. Those of its multiplications include 0.15 ms of clearing buffers, which no kernel does.
    for (category, base_ms, new_ms) in [("matmul", 9.0 - 0.15, 11.6), ("attention", 2.7, 3.9)] {
        let part = comparison.parts.iter().find(|part| part.name == Some(category)).unwrap();
        assert_close(part.base_us / 1e3, base_ms, 0.06);
        assert_close(part.new_us / 1e3, new_ms, 0.06);
    }
    let linear = comparison.modules.iter().find(|row| row.name == "Linear").unwrap();
    assert_close(linear.base_us / 1e3, 9.0, 0.06);
    assert_close(linear.new_us / 1e3, 11.6, 0.06);
    assert_eq!(linear.base_calls, linear.new_calls);
    assert!(linear.base_kernels.iter().all(|kernel| !linear.new_kernels.contains(kernel)));

    let unlike = compared(&h100, &open_corpus("torch-dp-text-level1"));
    assert_adds_up(&unlike);
    assert!(unlike.same_work == Some(false) && unlike.notes[0].en.contains("not the same work"));
    let shapeless = compared(&h100, &open_corpus("../samples/torch-qwen-a3"));
    assert_adds_up(&shapeless);
    assert!(shapeless.same_work.is_none() && shapeless.notes[1].en.contains("may not be the same work"));
}

/// One step in which a module calls `operators`, each with one kernel: its name, its type and its microseconds.
fn traced(module: Option<&str>, shapes: &str, operators: &[(&str, &str, u32)]) -> Session {
    let span = |name: &str, pid, at: usize, dur: u32, rest: &str| {
        format!(r#"{{"ph":"X","name":"{name}","pid":{pid},"tid":1,"ts":17672256000{at:05},"dur":{dur},{rest}}}"#)
    };
    let mut events =
        Vec::from_iter(module.map(|it| span(&format!("nn.Module: {it}_0"), 1, 1, 900, r#""cat":"python_function""#)));
    for (place, &(operator, op_type, us)) in operators.iter().enumerate() {
        let (asked, ran) = (10 + 10 * place, 1000 + 100 * place);
        events.push(span(operator, 1, asked, 8, &format!(r#""cat":"cpu_op","args":{{"Input Dims":"{shapes}"}}"#)));
        events.push(
            span("aten::inner", 1, asked + 1, 5, r#""cat":"cpu_op""#)
                .replace("aten::", if operator.starts_with("aten") { "aten::" } else { "" }),
        );
        events.push(span(op_type, 2, ran, us, r#""args":{"Task Type":"AI_VECTOR_CORE"}"#));
        for (phase, pid, at) in [("s", 1, asked + 2), ("f", 2, ran)] {
            events.push(format!(
                r#"{{"ph":"{phase}","cat":"async_npu","id":{place},"pid":{pid},"tid":1,"ts":17672256000{at:05}}}"#
            ));
        }
    }
    open_files([file("trace_view.json", format!("[{}]", events.join(",")))])
}

#[test]
fn a_fused_operator_stands_beside_what_it_replaces() {
    let unfused = [("aten::pow", "Pows", 30), ("aten::mean", "ReduceMean", 20), ("aten::linear", "MatMulV2", 50)];
    let fused = [("npu::npu_rms_norm", "RmsNorm", 10), ("aten::linear", "MatMulV3", 60)];
    let comparison = compared(&traced(Some("Block"), "8,64;", &unfused), &traced(Some("Block"), "8,64", &fused));
    let [norm, linear] = &comparison.operators[..] else { panic!("{:?}", comparison.operators) };
    assert_eq!((norm.matched_by, &*norm.detail), (MatchedBy::Module, "aten::pow + aten::mean → npu::npu_rms_norm"));
    assert_eq!((norm.base_us, norm.new_us, norm.ratio, norm.base_calls), (50.0, 10.0, Some(0.2), 2.0));
    assert_eq!((norm.base_kernels.join(" "), norm.new_kernels.join(" ")), ("Pows ReduceMean".into(), "RmsNorm".into()));
    assert_eq!((linear.matched_by, &*linear.name, &*linear.detail), (MatchedBy::Shape, "aten::linear", "8,64"));

    let [base, new] = [("aten::scaled_dot_product_attention", 40), ("npu::npu_fusion_attention", 30)]
        .map(|(operator, us)| traced(None, "8,64", &[(operator, "FlashAttentionScore", us)]));
    let attention = &compared(&base, &new).operators[0];
    assert_eq!(
        (attention.matched_by, &*attention.name, attention.change_us),
        (MatchedBy::Category, "attention", -10.0)
    );
}

#[test]
fn other_shapes_are_other_work() {
    let run = |shapes| traced(None, shapes, &[("aten::linear", "MatMulV2", 50)]);
    assert_eq!(compared(&run("8,64"), &run("8,64")).same_work, Some(true));
    assert!(compared(&run("8,64"), &run("16,64")).notes[0].en.contains("not the same work"));
}

#[test]
fn the_gate_is_silent_on_fifty_equal_pairs() {
    let lean = Spec {
        counters: false,
        comm_tasks: false,
        memory: false,
        host_calls: false,
        kernels_per_step: 52,
        ..Spec::default()
    };
    let run = |seed| simulated(Spec { seed, ..lean.clone() });
    assert_eq!((0..50).filter(|pair| compared(&run(2 * pair), &run(2 * pair + 1)).is_slower_by(0.03)).count(), 0);
}

#[test]
fn the_gate_fails_on_a_regression_and_markdown_shows_it() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, step_us: u32| {
        let row = |step: u32| {
            format!("{step},<b>|x,MatMulV2,AI_CORE,17672256000{:05},{}\n", step * (step_us + 4), step_us + step % 2)
        };
        let table =
            format!("Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us)\n{}", (1..5).map(row).join(""));
        std::fs::create_dir(folder.path().join(name)).unwrap();
        std::fs::write(folder.path().join(name).join("kernel_details.csv"), table.replace("MatMulV2", "MatMul|<b>"))
            .unwrap();
        folder.path().join(name)
    };
    let (base, slower) = (write("base", 1000), write("slower", 1100));
    let run = |base: &Path, new: &Path, options: &[&str]| {
        crate::cli::npulens(&[&["compare"], options, &[base.to_str().unwrap()]].concat(), new)
    };
    let status = |base, new, limit| run(base, new, &["--fail-on-slower", limit]).status.code().unwrap();
    assert_eq!([status(&base, &slower, "3%"), status(&base, &slower, "12%"), status(&slower, &base, "3%")], [3, 0, 0]);
    assert_eq!(status(&base, &slower, "3"), 2);
    let markdown = String::from_utf8(run(&base, &slower, &["--markdown"]).stdout).unwrap();
    assert!(markdown.contains("| Step | 1.00 ms | 1.10 ms |") && markdown.contains(r"MatMul\|\<b\>"), "{markdown}");
}
