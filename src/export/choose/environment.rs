//! Of the environment, only switches that bear on speed leave, and only with a value that a switch can have.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::SIMULATED_VARIABLE;

const SWITCHES: [&str; 18] = [
    "ACLNN_CACHE_LIMIT",
    "ASCEND_ENHANCE_ENABLE",
    "ASCEND_GLOBAL_LOG_LEVEL",
    "ASCEND_LAUNCH_BLOCKING",
    "COMBINED_ENABLE",
    "CPU_AFFINITY_CONF",
    "CUDA_LAUNCH_BLOCKING",
    "HCCL_BUFFSIZE",
    "HCCL_OP_EXPANSION_MODE",
    "HCCL_RDMA_SL",
    "HCCL_RDMA_TC",
    "HOST_CACHE_CAPACITY",
    "MULTI_STREAM_MEMORY_REUSE",
    "PYTORCH_ALLOC_CONF",
    "PYTORCH_CUDA_ALLOC_CONF",
    "PYTORCH_NPU_ALLOC_CONF",
    "TASK_QUEUE_ENABLE",
    SIMULATED_VARIABLE,
];
const SETTINGS: [&str; 6] =
    ["expandable_segments:True", "expandable_segments:False", "AIV", "AI_CPU", "HOST", "HOST_TS"];
/// Stands for any other value but the empty one, which means unset.
const SET: &str = "(set)";
const MAX_DIGITS: usize = 8;

pub(super) fn keep_switches(variables: &mut BTreeMap<String, String>) {
    variables.retain(|name, _| SWITCHES.contains(&name.as_str()));
    for value in variables.values_mut().filter(|value| !value.is_empty()) {
        let is_number = |part: &str| part.len() <= MAX_DIGITS && part.parse::<u32>().is_ok();
        let compact = value.replace(char::is_whitespace, "");
        let known = compact.split(',').filter(|part| is_number(part) || SETTINGS.contains(part)).join(",");
        *value = if known.is_empty() { SET.to_owned() } else { known };
    }
}
