//! The small files that say where and how a capture was made.

use serde_json::Value;

use super::{json, raw};
use crate::model::{CaptureSettings, Group, Meta, ParallelSizes, Rank, group_hash};

/// From `profiler_info_<rank>.json`.
pub fn read_profiler_info(info: &Value, meta: &mut Meta) {
    // MindSpore has all options in one object.
    let options = |pytorch: &str| info["config"].get(pytorch).unwrap_or(&info["profiler_parameters"]);
    let (common, experimental) = (options("common_config"), options("experimental_config"));
    let level = [&experimental["_profiler_level"], &common["profiler_level"]];
    let level = level.into_iter().find_map(Value::as_str).and_then(|level| level.rsplit_once("evel")?.1.parse().ok());
    let known = &meta.settings;
    meta.settings = CaptureSettings {
        level: level.or(known.level),
        record_shapes: common["record_shapes"].as_bool().or(known.record_shapes),
        profile_memory: common["profile_memory"].as_bool().or(known.profile_memory),
        with_stack: common["with_stack"].as_bool().or(known.with_stack),
        with_modules: common["with_modules"].as_bool().or(known.with_modules),
        l2_cache: experimental["_l2_cache"].as_bool().or(common["l2_cache"].as_bool()).or(known.l2_cache),
        cann_version: words(&info["cann_version"]).or(known.cann_version.clone()),
    };
}

/// From `info.json.<device>`.
pub fn read_device_info(info: &Value, meta: &mut Meta) {
    let device = &info["DeviceInfo"][0];
    let count = |key: &str| json::id(&device[key]).filter(|&count| count > 0);
    meta.recorded_rank = meta.recorded_rank.or(json::id(&info["rank_id"]));
    meta.host = meta.host.take().or(words(&info["hostname"]));
    let chip = json::id(&info["platform_version"]).and_then(raw::chip_name);
    meta.chip.name = meta.chip.name.take().or(chip.map(str::to_owned));
    meta.chip.cube_cores = meta.chip.cube_cores.or(count("ai_core_num"));
    meta.chip.vector_cores = meta.chip.vector_cores.or(count("aiv_num"));
    meta.chip.mhz = meta.chip.mhz.or(count("aic_frequency"));
}

/// One entry of `profiler_metadata.json`, or one row of a database's copy of it.
pub fn read_entry(key: &str, value: &Value, rank: &mut Rank) {
    let Some(entries) = value.as_object() else { return };
    match key {
        "ENV_VARIABLES" => {
            let texts = entries.iter().filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
            rank.meta.environment.extend(texts);
        }
        "distributed_args" => {
            rank.meta.parallel_sizes = parallel_sizes(value);
            rank.meta.recorded_rank = rank.meta.recorded_rank.or(json::id(&value["rank"]));
        }
        "parallel_group_info" => rank.groups.extend(entries.iter().map(|(name, info)| group(name, info))),
        _ => {}
    }
}

fn parallel_sizes(arguments: &Value) -> Option<ParallelSizes> {
    let size = |key: &str| json::id(&arguments[key]).filter(|&size| size > 0);
    let sizes = [
        "tensor_model_parallel_size",
        "pipeline_model_parallel_size",
        "data_parallel_size",
        "context_parallel_size",
        "expert_model_parallel_size",
    ]
    .map(size);
    let [tensor, pipeline, data, context, expert] = sizes.map(|size| size.unwrap_or(1));
    let sizes_given = sizes.iter().any(Option::is_some);
    sizes_given.then(|| ParallelSizes { tensor, pipeline, data, context, expert, world: size("world_size") })
}

fn group(name: &str, info: &Value) -> Group {
    let members = ranks(&info["global_ranks"]);
    Group {
        id: group_hash(name),
        name: Some(name.to_owned()),
        role: words(&info["group_name"]),
        position: json::id(&info["group_rank"]),
        size: u32::try_from(members.len()).ok().filter(|&size| size > 0),
        members,
    }
}

/// A group's members by position, which is in ascending order of rank.
pub fn ranks(list: &Value) -> Vec<u32> {
    let mut ranks: Vec<u32> = list.as_array().into_iter().flatten().filter_map(json::id).collect();
    ranks.sort();
    ranks.dedup();
    ranks
}

pub fn words(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}
