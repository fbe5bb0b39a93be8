//! What a rank records about itself.

use crate::model::*;
use crate::simulate::Spec;
use crate::simulate::kernels::{CLOCK_MHZ, CUBE_CORES, VECTOR_CORES};
use crate::simulate::layout::{Team, Teams};

const ENVIRONMENT: [(&str, &str); 5] = [
    (SIMULATED_VARIABLE, "1"),
    ("ASCEND_GLOBAL_LOG_LEVEL", "3"),
    ("ASCEND_LAUNCH_BLOCKING", ""),
    ("HCCL_ALGO", ""),
    ("PYTORCH_NPU_ALLOC_CONF", "expandable_segments:True"),
];

/// A profile with no rows yet. Its groups are in the order of [`Teams`].
pub fn blank_profile(spec: &Spec, rank: u32) -> Profile {
    let mut profile = Profile::default();
    profile.rank.id = rank;
    profile.rank.meta = meta(spec, rank);
    profile.rank.groups = Teams::of(spec, rank).0.into_iter().map(|(id, team)| group(spec, id, team, rank)).collect();
    if spec.counters {
        profile.detail.counters = Counters::new(super::compute::COUNTER_HEADERS.map(String::from).into());
    }
    profile
}

fn meta(spec: &Spec, rank: u32) -> Meta {
    let folder = format!("rank{rank}_ascend_pt");
    let communicates = if spec.serves() { spec.tensor > 1 } else { spec.ranks() > 1 };
    let kinds = [
        (DataKind::Steps, spec.step_marks),
        (DataKind::Kernels, true),
        (DataKind::Tasks, true),
        (DataKind::HostCalls, spec.host_calls),
        (DataKind::Collectives, communicates),
        (DataKind::CommTasks, communicates && spec.comm_tasks),
        (DataKind::Links, communicates),
        (DataKind::Memory, spec.memory),
        (DataKind::Allocations, spec.memory && !spec.serves()),
    ];
    Meta {
        recorded_rank: Some(rank),
        device: Some(rank % spec.ranks_per_host),
        host: Some(format!("simulated-{}", spec.host_of(rank))),
        chip: Chip {
            name: Some("Ascend910B".into()),
            cube_cores: Some(CUBE_CORES),
            vector_cores: Some(VECTOR_CORES),
            mhz: Some(CLOCK_MHZ),
        },
        framework: Some(Framework::PyTorch),
        settings: CaptureSettings {
            level: Some(1),
            record_shapes: Some(true),
            profile_memory: Some(spec.memory),
            with_stack: Some(spec.stack_depth > 0),
            with_modules: Some(false),
            ..CaptureSettings::default()
        },
        parallel_sizes: (spec.metadata && !spec.serves()).then_some(ParallelSizes {
            tensor: spec.tensor,
            pipeline: spec.pipeline,
            data: spec.data,
            context: spec.context,
            expert: spec.expert,
            world: Some(spec.ranks()),
        }),
        environment: ENVIRONMENT.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        sources: kinds.into_iter().filter(|&(_, present)| present).map(|(kind, _)| (kind, folder.clone())).collect(),
        folder,
        ..Meta::default()
    }
}

fn group(spec: &Spec, id: GroupId, team: Team, rank: u32) -> Group {
    let bare = Group { id, position: Some(team.position(rank)), ..Group::default() };
    if !spec.metadata {
        return bare;
    }
    let role = Some(team.dimension.role().into());
    Group { name: Some(team.name(spec)), role, size: Some(team.size), members: team.members().collect(), ..bare }
}
