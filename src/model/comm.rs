//! Communication: collectives, their tasks, groups and links.

use serde::{Deserialize, Serialize};

use super::shared::*;
use super::{Ns, Sym, table};

/// The hash by which all ranks know a communication group.
pub type GroupId = u64;

/// The hash of the group called `name`.
pub fn group_hash(name: &str) -> GroupId {
    let fold = |base: u32| name.chars().fold(0u32, |hash, letter| hash.wrapping_mul(base).wrapping_add(letter.into()));
    u64::from(fold(29)) << 32 | u64::from(fold(131))
}

/// What one rank knows about a communication group that it is in.
#[macro_rules_derive(shareable)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Group {
    #[custom(GroupId)]
    pub id: GroupId,
    /// The name that the id is the hash of; it may hold an IP address.
    #[custom(GroupName)]
    pub name: Option<String>,
    /// The framework's word for it: `dp`, `tp`, `pp`, `default_group`…
    #[custom(Role)]
    pub role: Option<String>,
    /// This rank's position in the group.
    pub position: Option<u32>,
    /// The number of members, where it was recorded rather than guessed.
    pub size: Option<u32>,
    /// All members' global ranks by position, where recorded; else empty.
    pub members: Vec<u32>,
}

table! {
    /// One communication operator on one rank, send and receive too.
    Collective in Collectives {
        /// The step in which it started.
        step: Option<i32>,
        /// The communication group's hash.
        group_id: Option<GroupId> as GroupId,
        /// Such as `hcom_allReduce__586_0_1`.
        name: Sym as Name,
        /// `allReduce`, `allGather`, `reduceScatter`, `broadcast`, `alltoall`, `send`, `receive`, `batchSendRecv`…
        op_type: Sym as Term,
        /// When this rank arrived.
        start_ns: Ns,
        /// From its arrival to the end.
        dur_ns: Ns => dur_us / 1e3,
        /// The part spent waiting for the last rank to arrive; NULL unless all members were captured.
        wait_ns: Option<Ns> => wait_us / 1e3,
        /// The part from the last arrival to the end; NULL unless all members were captured.
        transfer_ns: Option<Ns> => transfer_us / 1e3,
        /// The rank that arrived last.
        last_rank: Option<u32>,
        /// Moved within the host (HCCS, PCIe, SIO).
        sdma_bytes: Option<i64> => sdma_mb / 1e6,
        /// The time of those transfers, summed over planes, so it can exceed `dur_us`.
        sdma_ns: Option<Ns> => sdma_ms / 1e6,
        /// Moved between hosts.
        rdma_bytes: Option<i64> => rdma_mb / 1e6,
        /// The time of those transfers, summed over planes.
        rdma_ns: Option<Ns> => rdma_ms / 1e6,
        /// The element type, such as `FP16`.
        data_type: Sym as Term,
        /// HCCL's algorithm, such as `MESH-RING`.
        algorithm: Sym as Term,
        /// The element count.
        elements: Option<i64>,
        /// Whether its traffic went over a borrowed link.
        relay: Option<bool>,
        /// Whether HCCL had to run it again.
        retry: Option<bool>,
        /// The other end of a send or receive, where known.
        peer: Option<u32>,
        /// The `id` of the lowest host call that launched it.
        launch_id: Option<u32>,
        /// The `id` of the framework operator that asked for it.
        operator_id: Option<u32>,
    }
    internal {
        /// The other end of a send or receive, as a position in the group.
        peer_position: Option<u32>,
        /// The graph that it belongs to.
        model_id: Option<u32>,
        /// The vendor's transit time, which covers one plane only; kept for export.
        plane_transit_ns: Option<Ns>,
        /// The vendor's wait time on that plane.
        plane_wait_ns: Option<Ns>,
        /// The part of that wait before the first transfer.
        plane_sync_ns: Option<Ns>,
    }
}

table! {
    /// The transfers of one size that one collective made over one kind of link.
    Packet in Packets {
        /// The collective's `name`.
        collective: Sym as Name,
        /// The collective's group.
        group_id: Option<GroupId> as GroupId,
        /// The collective's step.
        step: Option<i32>,
        /// `HCCS`, `PCIE`, `SIO`, `RDMA`, or `SDMA` for any other link within the host.
        transport: Sym as Term,
        /// The size of each transfer.
        bytes: i64,
        /// How many there were.
        transfers: u32,
        /// Their total time.
        time_ns: Ns => time_ms / 1e6,
    }
}

table! {
    /// One task of a collective.
    CommTask in CommTasks {
        /// The collective's `name`.
        collective: Sym as Name,
        /// The collective's group.
        group_id: Option<GroupId> as GroupId,
        /// `Memcpy`, `Reduce_Inline`, `Notify_Wait`, `RDMASend`…
        name: Sym as Term,
        /// The plane (parallel lane) of the collective.
        plane: Option<i32>,
        /// The other end, as a position in the group.
        peer: Option<u32>,
        /// `ON_CHIP`, `HCCS`, `PCIE`, `ROCE`…
        link: Sym as Term,
        /// `SDMA`, `RDMA`, `LOCAL`…
        transport: Sym as Term,
        /// `RDMA_SEND_PAYLOAD` or `RDMA_SEND_NOTIFY`.
        rdma_type: Sym as Term,
        /// Bytes moved.
        bytes: Option<i64>,
        /// When it started.
        start_ns: Ns,
        /// How long it ran.
        dur_ns: Ns => dur_us / 1e3,
    }
}

table! {
    /// All traffic of one group from this rank to one receiver over one transport.
    Link in Links {
        /// The communication group's hash.
        group_id: Option<GroupId> as GroupId,
        /// The receiver's global rank; NULL if that member is unknown.
        peer: Option<u32>,
        /// The receiver's position in the group.
        peer_position: u32,
        /// `HCCS`, `PCIE`, `SIO`, `RDMA`, or `LOCAL` for copies on the chip.
        transport: Sym as Term,
        /// Data moved.
        bytes: i64 => size_mb / 1e6,
        /// Time spent moving it.
        time_ns: Ns => time_ms / 1e6,
        /// `size_mb / time_ms`, in GB/s.
        gbps: Option<f64>,
    }
}

table! {
    /// One raw record of a collective call.
    HcclOpInfo in HcclOpInfos {
        /// The host thread that made the call.
        thread: u32,
        /// When it was recorded.
        start_ns: Ns,
        /// Whether its traffic went over a borrowed link.
        relay: bool,
        /// Whether HCCL had to run it again.
        retry: bool,
        /// The element type.
        data_type: Sym as Term,
        /// HCCL's algorithm.
        algorithm: Sym as Term,
        /// The element count.
        elements: i64,
        /// The communication group's hash.
        group_id: GroupId as GroupId,
        /// The group's name.
        group_name: Sym as GroupName,
    }
}

table! {
    /// One raw record of a communication task run by a DPU.
    DpuHcclTask in DpuHcclTasks {
        /// The task's name.
        name: Sym as Name,
        /// The communication group's hash.
        group_id: GroupId as GroupId,
        /// The group's name.
        group_name: Sym as GroupName,
        /// This end, as a position in the group.
        local_rank: u32,
        /// The other end, as a position in the group.
        remote_rank: u32,
        /// The group's size.
        rank_size: u32,
        /// When it started.
        start_ns: Ns,
        /// How long it ran.
        dur_ns: Ns => dur_us / 1e3,
        /// How long HCCL expected it to run.
        estimated_us: f64,
        /// Bytes moved.
        bytes: i64,
        /// Bytes per duration in GB/s; NULL for a task of no duration.
        gbps: Option<f64>,
        /// Whether the device is a DPU rather than an NPU.
        is_dpu: bool,
        /// The DPU's id.
        dpu_device: u16,
        /// The NPU's id.
        npu_device: u16,
        /// `UB`, `ROCE`…
        link: Sym as Term,
        /// `UB`, `ROCE`…
        transport: Sym as Term,
        /// The host thread that reported it.
        thread: u32,
        /// HCCL's tag for the operator.
        ccl_tag: Sym as Name,
        /// The algorithm's stage.
        stage: u32,
        /// The notify object.
        notify_id: u64 as Number,
        /// The source address.
        src_addr: u64 as Number,
        /// The destination address.
        dst_addr: u64 as Number,
        /// The task id.
        task: u32,
        /// The AI CPU task id.
        aicpu_task: u32,
        /// The stream.
        stream: u16,
        /// The plane.
        plane: u16,
        /// The reduction: `SUM`, `MUL`, `MAX` or `MIN`.
        op_type: Sym as Term,
        /// The element type.
        data_type: Sym as Term,
        /// `RDMA_SEND_PAYLOAD` or `RDMA_SEND_NOTIFY`.
        rdma_type: Sym as Term,
        /// `SRC` or `DST`.
        role: Sym as Term,
        /// HCCL's work-flow mode.
        work_flow_mode: u8,
    }
}

table! {
    /// One kernel run by a DPU.
    DpuTask in DpuTasks {
        /// The kernel's name.
        name: Sym as Name,
        /// `AI_CPU` or `UNKNOWN`.
        task_type: Sym as Term,
        /// The DPU's id.
        dpu_device: u16,
        /// The stream.
        stream: u16,
        /// The task id.
        task: u32,
        /// When it started.
        start_ns: Ns,
        /// How long it ran.
        dur_ns: Ns => dur_us / 1e3,
    }
}

/// The plain type in an operator's name or recorded type: `hcom_allReduce__586_0_1` and `AllReduce` give `allReduce`.
pub fn collective_type(name: &str) -> String {
    let bare = name.strip_prefix("hcom_").or(name.strip_prefix("Hcom")).or(name.strip_prefix("Hccl")).unwrap_or(name);
    let word = bare.split(['_', '-', '@']).next().unwrap_or(bare);
    let mut letters = word.strip_suffix("AicpuKernel").unwrap_or(word).chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

/// What a kernel that communicates does. Its time is transfer and waiting, not compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FusedRole {
    /// Sends tokens to the ranks that hold their experts.
    Dispatch,
    /// Returns the experts' results.
    Combine,
    /// Any other kernel over the expert-parallel group.
    Expert,
    /// A matrix multiplication joined to a collective of the tensor-parallel group.
    Tensor,
    /// Drives another task's transfer from the AI CPU at the same time, so it counts for nothing.
    Helper,
}

impl FusedRole {
    pub fn is_expert_parallel(self) -> bool {
        matches!(self, FusedRole::Dispatch | FusedRole::Combine | FusedRole::Expert)
    }
}

/// The role of a kernel of this type or name, if it communicates.
pub fn fused_role(op_type: &str) -> Option<FusedRole> {
    // `aclnnMoeDistributeDispatch_CastAiCore_Cast` is a cast that a dispatch needed.
    let own_type = op_type.strip_prefix("aclnn").and_then(|name| name.rsplit('_').next()).unwrap_or(op_type);
    let lower = own_type.to_ascii_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| lower.contains(part));
    let role = if has(&["dispatchffncombine", "dispatchgmmcombine", "fuseddeepmoe", "alltoall", "distributebarrier"]) {
        FusedRole::Expert
    } else if has(&["moedistribute", "moelowlatency", "cammoe", "notifydispatch", "dispatchnormal"]) {
        if has(&["combine"]) { FusedRole::Combine } else { FusedRole::Dispatch }
    } else if has(&["allreduce", "allgather", "reducescatter"]) {
        FusedRole::Tensor
    } else {
        return None;
    };
    Some(if lower.ends_with("aicpu") || lower.ends_with("aicpukernel") { FusedRole::Helper } else { role })
}

/// Whether this type of operator joins two ranks rather than a whole group.
pub fn is_point_to_point(op_type: &str) -> bool {
    ["send", "receive", "recv", "batchSendRecv"].iter().any(|known| known.eq_ignore_ascii_case(op_type))
}
