//! Real captures against `model-truth.json`, which was computed without npulens.

use std::path::PathBuf;

use serde_json::Value;

use super::*;
use crate::support::{assert_close, corpus, finding, open_corpus, open_path};

fn truth(folder: &str) -> Value {
    let all: Value = serde_json::from_slice(&std::fs::read(corpus("../samples/model-truth.json")).unwrap()).unwrap();
    all[folder].clone()
}

fn sample(folder: &str) -> Session {
    open_corpus(&format!("../samples/{folder}"))
}

#[track_caller]
fn assert_within(actual: f64, expected: &Value, share: f64) {
    assert_close(actual, expected.as_f64().unwrap(), expected.as_f64().unwrap() * share);
}

fn kernel_us(session: &Session, condition: &str) -> f64 {
    number(session, &format!("SELECT SUM(dur_us) FROM kernels WHERE {condition}"))
}

fn has_rotary_finding(session: &Session) -> bool {
    let is_rotary = |found: &Finding| found.rule == "unfused-sequence" && found.variant.as_deref() == Some("rotary");
    session.report().findings.iter().any(is_rotary)
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn every_form_of_qwen_has_its_layers_and_unfused_sequences() {
    let only_entry = |folder: PathBuf, prefix: &str| {
        let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        entries.filter(|path| path.file_name().unwrap().to_string_lossy().starts_with(prefix)).exactly_one().unwrap()
    };
    let capture = only_entry(corpus("../samples/torch-qwen-a3/input"), "worker");
    let exports = ["kernel_details.csv", "trace_view.json", "ascend_pytorch_profiler.db"];
    let exports = exports.map(|file| capture.join("ASCEND_PROFILER_OUTPUT").join(file));
    let roles = &truth("torch-qwen-a3")["per_step_by_role"]["value"];
    for path in exports.into_iter().chain([only_entry(capture, "PROF_")]) {
        let session = open_path(&path);
        let StructureDigest { model_steps, layers, .. } = structure(&session);
        assert_eq!((&model_steps.layers[..], &layers.kernels[..]), (&[Some(24); 3][..], &[54; 24][..]), "{path:?}");
        for category in ["rope", "norm", "activation"] {
            assert_within(
                kernel_us(&session, &format!("category = '{category}'")) / 3.0,
                &roles[category]["us"],
                0.001,
            );
        }
        assert!(has_rotary_finding(&session), "{path:?}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn transposes_within_the_rotary_embedding_belong_to_it() {
    let session = open_path(&corpus("../cases/findings/rotary-with-transposes"));
    assert_eq!(structure(&session).model_steps.layers, [Some(4); 3]);
    assert!(has_rotary_finding(&session) && finding(&session, "format-conversion").is_none());
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_pipeline_has_its_micro_batches_phases_and_mfu_without_a_trace() {
    let session = open_corpus("torch-pp2dp2");
    for id in [0, 2] {
        let (rank, truth) = (session.job().rank(id).unwrap(), &truth("torch-pp2dp2")[format!("rank {id}")]);
        let step = rank.digest.structure.model_steps.get(0);
        assert_eq!((step.micro_batches, step.layers, rank.steps.tokens[0]), (Some(2), Some(14), Some(2 * 4096)));
        assert_eq!(rank.digest.structure.layers.kernels, [[31; 14], [36; 14]].concat());
        for phase in ["forward", "backward", "optimizer"] {
            let time_us = kernel_us(&session, &format!("rank = {id} AND phase = '{phase}'"));
            assert_within(time_us, &truth["by_phase"]["value"][phase]["us"], 0.001);
        }
        assert_within(session.job().utilisation(rank).unwrap().mfu_ratio, &truth["mfu"]["value"], 0.005);
        assert_within(step.mfu_ratio.unwrap(), &truth["mfu"]["value"], 0.005);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn each_module_has_its_forward_and_backward_time() {
    let (session, truth) = (open_corpus("torch-dp-text-level1"), &truth("torch-dp-text-level1")["rank 0"]);
    let phases = &truth["by_phase"]["value"];
    let with_bucket_copies = &truth["autograd_thread"]["value"];
    for (phase, expected) in
        [("forward", &phases["forward"]), ("backward", with_bucket_copies), ("optimizer", &phases["optimizer"])]
    {
        assert_within(kernel_us(&session, &format!("rank = 0 AND phase = '{phase}'")), &expected["us"], 0.001);
    }
    for ((module, times), phase) in
        truth["by_module"]["value"].as_object().unwrap().iter().cartesian_product(["forward", "backward"])
    {
        let sql = format!("SELECT total_us FROM modules WHERE rank = 0 AND module = '{module}' AND phase = '{phase}'");
        assert_within(number(&session, &sql), &times[phase]["us"], 0.001);
    }
    let tree = |session: &Session| {
        let strings = &session.job().ranks[0].strings;
        let rows = structure(session).modules.iter();
        rows.map(|row| (row.phase, strings[row.module].to_owned(), strings[row.parent].to_owned(), row.runs))
            .collect_vec()
    };
    assert_eq!(tree(&open_corpus("torch-dp-db-level1")), tree(&session));
    assert!(structure(&session).layers.is_empty());
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_gpu_trace_has_its_recomputation() {
    let session = sample("gpu-resnet-recompute");
    assert_close(kernel_us(&session, "phase = 'recompute'"), 4_120.0, 5.0);
    assert_close(finding(&session, "recomputation").unwrap().cost_us.unwrap(), 4_120.0 / 3.0, 5.0);
    assert!(structure(&session).layers.is_empty());
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn three_layers_of_a_replayed_decode_are_one_step() {
    let (session, truth) = (sample("vllm-moe-excerpt"), truth("vllm-moe-excerpt"));
    let step = session.job().ranks[0].steps.iter().exactly_one().ok().unwrap();
    assert_eq!((step.kind, step.tokens, step.graph_ratio), (Some(StepKind::Decode), Some(12), Some(1.0)));
    for (layer, expected) in
        structure(&session).layers.iter().zip_eq(truth["layer_kernel_us"]["value"].as_array().unwrap())
    {
        assert_within(layer.total_ns as f64 / 1e3, expected, 0.001);
    }
    for (category, expected) in truth["by_category"]["value"].as_object().unwrap() {
        assert_within(kernel_us(&session, &format!("category = '{category}'")), &expected["us"], 0.001);
    }
    assert_eq!(number(&session, "SELECT COUNT(tflops) FROM kernel_groups WHERE category = 'experts'"), 0.0);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_server_has_its_kinds_of_step_and_pauses() {
    let mixed = open_corpus("../cases/blame/decode-and-prefill");
    let kinds = mixed.report().step_kinds.iter().map(|total| (total.kind, total.steps)).collect_vec();
    assert_eq!(kinds, [(StepKind::Decode, 14), (StepKind::Prefill, 2)]);
    let paused = open_corpus("../cases/blame/decode-with-pauses");
    assert_close(paused.report().step_us.unwrap(), 3_600.0, 50.0);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn real_benchmarks_and_convolutional_nets_have_no_layers() {
    for folder in ["raw-910b-matmul-2026", "raw-910b-mul-mix-2026", "torch-single-2026", "mindspore-2023"] {
        assert_eq!(number(&open_corpus(folder), "SELECT COUNT(layer) FROM kernels"), 0.0, "{folder}");
    }
}
