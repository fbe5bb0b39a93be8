//! NCCL and RCCL kernels as collectives, and the process groups that they run in.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::event::KinetoArgs;
use crate::import::{json, metadata, number};
use crate::model::{Group, GroupId, group_hash};

const DEFAULT_ROLE: &str = "default_group";
/// The name of the group that `init_process_group` makes.
const DEFAULT_NAME: &str = "0";

pub fn is_collective_kernel(name: &str) -> bool {
    ["nccl", "rccl", "msccl"].iter().any(|library| name.contains(library))
}

/// What `record_param_comms` says about a collective. Newer files repeat it on the kernel.
#[derive(Clone, Copy, Default)]
pub struct CollectiveArgs {
    pub op_type: Option<&'static str>,
    pub group: Option<GroupId>,
    pub data_type: &'static str,
    pub elements: Option<i64>,
    pub peer: Option<u32>,
}

impl CollectiveArgs {
    pub fn of(args: &KinetoArgs, groups: &mut ProcessGroups) -> Option<CollectiveArgs> {
        let name = Some(args.collective.written()).filter(|name| !matches!(*name, "" | "wait" | "init"))?;
        let op_type = collective_type(name);
        let [sent, received] = [args.elements_in, args.elements_out].map(|it| it.integer().and_then(number::size));
        // HCCL counts one member's share of a gather or scatter.
        let elements = if op_type == Some("reduceScatter") || sent == Some(0) { received.or(sent) } else { sent };
        Some(CollectiveArgs {
            op_type,
            group: groups.add_named_in(args),
            data_type: data_type(args.dtype.written()),
            elements,
            peer: args.destination_rank.id().or(args.source_rank.id()),
        })
    }
}

/// HCCL's word for the collective in the name of a kernel, an annotation or a `c10d` call.
pub fn collective_type(name: &str) -> Option<&'static str> {
    const TYPES: &[(&str, &str)] = &[
        ("allreduce", "allReduce"),
        ("barrier", "allReduce"),
        ("allgather", "allGather"),
        ("reducescatter", "reduceScatter"),
        ("alltoallv", "alltoallv"),
        ("alltoall", "alltoall"),
        ("broadcast", "broadcast"),
        ("sendrecv", "batchSendRecv"),
        ("send", "send"),
        ("recv", "receive"),
        ("reduce", "reduce"),
        ("gather", "gather"),
        ("scatter", "scatter"),
    ];
    let plain = name.to_ascii_lowercase().replace('_', "");
    TYPES.iter().find(|(word, _)| plain.contains(word)).map(|&(_, op_type)| op_type)
}

fn data_type(scalar_type: &str) -> &'static str {
    match scalar_type {
        "Float" => "FP32",
        "Double" => "FP64",
        "Half" => "FP16",
        "BFloat16" => "BFP16",
        "Long" => "INT64",
        "Int" => "INT32",
        "Short" => "INT16",
        "Char" => "INT8",
        "Byte" | "Bool" => "UINT8",
        name if name.starts_with("Float8_e4m3") => "FP8E4M3",
        name if name.starts_with("Float8_e5m2") => "FP8E5M2",
        _ => "",
    }
}

/// The role that PyTorch's device mesh or Megatron gives a group in its description.
fn role(description: &str) -> Option<String> {
    let role = match description {
        "default_pg" => DEFAULT_ROLE,
        "TENSOR_MODEL_PARALLEL_GROUP" | "mesh_tp" => "tp",
        "PIPELINE_MODEL_PARALLEL_GROUP" | "mesh_pp" => "pp",
        "DATA_PARALLEL_GROUP" | "mesh_dp" | "mesh_dp_shard" | "mesh_dp_replicate" => "dp",
        "DATA_PARALLEL_GROUP_WITH_CP" => "dp_cp",
        "CONTEXT_PARALLEL_GROUP" | "mesh_cp" => "cp",
        "EXPERT_MODEL_PARALLEL_GROUP" | "mesh_ep" => "ep",
        _ => return None,
    };
    Some(role.to_owned())
}

fn process_group(name: &str, description: &str, size: Option<u32>, ranks: &Value) -> Group {
    let members = metadata::ranks(ranks);
    let size = size.filter(|&size| size > 0).or(u32::try_from(members.len()).ok().filter(|&size| size > 0));
    // A long list is cut short.
    let members = if size == Some(members.len() as u32) { members } else { Vec::new() };
    Group { id: group_hash(name), name: Some(name.to_owned()), role: role(description), position: None, size, members }
}

/// The group of a process that `distributedInfo` shows to have just one.
pub fn only_group(info: &Value) -> Option<GroupId> {
    let [config] = &info["pg_config"].as_array()?[..] else { return None };
    config["pg_name"].as_str().map(group_hash)
}

#[derive(Default)]
pub struct ProcessGroups(BTreeMap<GroupId, Group>);

impl ProcessGroups {
    fn add_named_in(&mut self, args: &KinetoArgs) -> Option<GroupId> {
        let name = Some(args.group_name.written()).filter(|name| !name.is_empty())?;
        let described = || {
            let ranks = serde_json::from_str(args.group_ranks.written()).unwrap_or_default();
            process_group(name, args.group_description.written(), args.group_size.id(), &ranks)
        };
        Some(self.0.entry(group_hash(name)).or_insert_with(described).id)
    }

    /// Adds the groups of `distributedInfo`, which lists their members in full.
    pub fn add_configured(&mut self, info: &Value) {
        for config in info["pg_config"].as_array().into_iter().flatten() {
            let Some(name) = config["pg_name"].as_str() else { continue };
            let description = config["pg_desc"].as_str().unwrap_or_default();
            let group = process_group(name, description, json::id(&config["pg_size"]), &config["ranks"]);
            self.0.insert(group.id, group);
        }
        let has_default = self.0.values().any(|group| group.role.as_deref() == Some(DEFAULT_ROLE));
        if let Some(size) = json::id(&info["world_size"]).filter(|_| !has_default) {
            let group = process_group(DEFAULT_NAME, "default_pg", Some(size), &Value::Null);
            self.0.insert(group.id, group);
        }
    }

    /// The groups that were used or have a role. Frameworks make dozens of others.
    pub fn of_rank(&self, rank: Option<u32>, used: &BTreeSet<GroupId>) -> Vec<Group> {
        let kept = self.0.values().filter(|group| used.contains(&group.id) || group.role.is_some());
        let position = |group: &Group| Some(group.members.binary_search(&rank?).ok()? as u32);
        kept.map(|group| Group { position: position(group), ..group.clone() }).collect()
    }
}
