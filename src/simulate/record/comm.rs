//! Collectives and their tasks.

use super::Recorder;
use super::host::CallNames;
use crate::model::{Collective, CommTask, Ns, Sym, Task, group_hash};
use crate::simulate::kernels::ELEMENT_BYTES;
use crate::simulate::layout::Team;
use crate::simulate::network::{Flow, Pattern};
use crate::simulate::runner::{Arrival, Completion};

/// Every collective begins by copying its first block into HCCL's buffer.
const STAGING_BYTES: u64 = 1 << 20;
const STAGING_NS: Ns = 2_000;
/// A task that only signals.
const SIGNAL_NS: Ns = 1_000;
const FIRST_STREAM: u32 = 16;
const STREAMS_PER_GROUP: u32 = 16;

/// An operator's type, and its names in the framework and in HCCL's API.
fn names(pattern: Pattern) -> (&'static str, &'static str, &'static str) {
    match pattern {
        Pattern::AllReduce => ("allReduce", "c10d::allreduce_", "HcclAllReduce"),
        Pattern::AllGather => ("allGather", "c10d::_allgather_base_", "HcclAllGather"),
        Pattern::ReduceScatter => ("reduceScatter", "c10d::_reduce_scatter_base_", "HcclReduceScatter"),
        Pattern::AllToAll | Pattern::Fused { .. } => ("alltoallv", "c10d::alltoall_base_", "HcclAlltoAllV"),
        Pattern::Pass { batched: true, .. } | Pattern::Batch { .. } => {
            ("batchSendRecv", "c10d::batch_isend_irecv", "HcclBatchSendRecv")
        }
        Pattern::Pass { sends: true, .. } | Pattern::Ring { sends: true } => ("send", "c10d::send", "HcclSend"),
        Pattern::Pass { .. } | Pattern::Ring { .. } => ("receive", "c10d::recv_", "HcclRecv"),
    }
}

impl Recorder<'_> {
    pub(super) fn collective(&mut self, arrival: &Arrival, completion: Completion, end_ns: Ns) {
        let (spec, exchange) = (&self.plan.spec, arrival.exchange);
        let group = Team::of(spec, exchange.dimension, self.rank);
        let party = exchange.party(spec, self.rank);
        let group_id = group_hash(&group.name(spec));
        let sequence = self.sequences[exchange.dimension as usize];
        self.sequences[exchange.dimension as usize] += 1;

        let (op_type, framework, api) = names(exchange.pattern);
        let calls = CallNames::new(framework, api, Sym::NONE, &mut self.profile.rank.strings);
        let (operator_id, launch_id) = self.launch(calls, arrival.call).unzip();
        let other_end = match exchange.pattern {
            Pattern::Ring { sends } => Some(party.neighbour(self.rank, sends)),
            _ => party.members().find(|&member| member != self.rank),
        };
        let other_end = other_end.map(|member| group.position(member));
        let has_one_peer = matches!(exchange.pattern, Pattern::Pass { .. } | Pattern::Ring { .. });
        let algorithm = match exchange.pattern {
            Pattern::Pass { .. } | Pattern::Ring { .. } | Pattern::Batch { .. } => "PAIRWISE",
            _ if party.within_one_host(spec) => "MESH",
            _ => "RING",
        };
        let strings = &mut self.profile.rank.strings;
        let call_name = strings.intern(&format!("hcom_{op_type}_"));
        let collective = Collective {
            group_id: Some(group_id),
            name: strings.intern(&format!("hcom_{op_type}__{:03}_{sequence}_1", group_id % 1_000)),
            op_type: strings.intern(op_type),
            start_ns: self.origin_ns + arrival.at_ns,
            dur_ns: end_ns - arrival.at_ns,
            data_type: strings.intern("BFP16"),
            algorithm: strings.intern(algorithm),
            elements: Some((exchange.bytes / ELEMENT_BYTES) as i64),
            relay: Some(false),
            retry: Some(completion.retried),
            launch_id,
            operator_id,
            peer_position: other_end.filter(|_| spec.comm_tasks && has_one_peer),
            ..Collective::default()
        };
        self.profile.rank.collectives.push(collective);
        let first_stream = FIRST_STREAM + STREAMS_PER_GROUP * exchange.stream() as u32;
        let plane =
            Plane { collective, call_name, first_stream, number: 0, peer: other_end, now_ns: collective.start_ns };
        // A batch's transfers to one neighbour may have begun before the other arrived.
        let transfer_ns = completion.transfer_ns.min(completion.end_ns - exchange.sending_ns(self.plan, arrival.site));
        self.comm_tasks(plane, group, arrival, self.origin_ns + transfer_ns);
    }

    /// Plane 0 runs from the arrival to the end. Each further receiver gets a plane of its own.
    fn comm_tasks(&mut self, mut main: Plane, group: Team, arrival: &Arrival, transfer_ns: Ns) {
        let (exchange, peer) = (arrival.exchange, main.peer);
        main.peer = Some(group.position(self.rank));
        self.task(&mut main, STAGING, exchange.bytes.min(STAGING_BYTES), STAGING_NS);
        main.peer = peer;
        self.wait(&mut main, transfer_ns);
        for (flow, number) in exchange.flows(self.plan, arrival.site).zip(0..) {
            let mut plane = Plane { number, peer: Some(group.position(flow.to)), now_ns: transfer_ns, ..main };
            for phase in 0..exchange.phases() {
                self.transfer(&mut plane, flow, exchange.pattern, phase);
            }
            if number == 0 {
                main.now_ns = plane.now_ns;
            }
        }
        let end_ns = main.collective.start_ns + main.collective.dur_ns;
        self.wait(&mut main, end_ns);
    }

    fn transfer(&mut self, plane: &mut Plane, flow: Flow, pattern: Pattern, phase: u32) {
        let reduces = matches!(pattern, Pattern::AllReduce | Pattern::ReduceScatter);
        if !flow.rdma {
            let kind = if reduces && phase == 0 { HCCS_REDUCE } else { HCCS_COPY };
            return self.task(plane, kind, flow.bytes, flow.ns);
        }
        // The write is posted at once; its time passes in the wait for the receiver's answer.
        let end_ns = plane.now_ns + flow.ns;
        self.task(plane, RDMA_PAYLOAD, flow.bytes, SIGNAL_NS);
        self.task(plane, RDMA_NOTIFY, NOTIFY_BYTES, SIGNAL_NS);
        if reduces {
            self.wait(plane, end_ns - 2 * SIGNAL_NS);
            self.task(plane, RDMA_NOTIFY, NOTIFY_BYTES, SIGNAL_NS);
        }
        self.wait(plane, end_ns);
    }

    fn wait(&mut self, plane: &mut Plane, until_ns: Ns) {
        self.task(plane, WAIT, 0, until_ns - plane.now_ns);
    }

    fn task(&mut self, plane: &mut Plane, kind: TaskKind, bytes: u64, dur_ns: Ns) {
        let [name, link, transport, rdma_type, task_type] = kind.map(|word| self.profile.rank.strings.intern(word));
        if self.plan.spec.comm_tasks {
            let launch_id = plane.collective.launch_id;
            if let Some(launch_id) = launch_id {
                self.launch_part(launch_id, plane.call_name);
            }
            let stream = plane.first_stream + plane.number as u32;
            let (stream, task) = (Some(stream), Some(self.task_ids.next(stream)));
            self.profile.detail.tasks.push(Task {
                name,
                task_type,
                stream,
                task,
                start_ns: plane.now_ns,
                dur_ns,
                launch_id,
                ..Task::default()
            });
        }
        self.profile.detail.comm_tasks.push(CommTask {
            collective: plane.collective.name,
            group_id: plane.collective.group_id,
            name,
            plane: Some(plane.number),
            peer: plane.peer,
            link,
            transport,
            rdma_type,
            bytes: Some(bytes as i64),
            start_ns: plane.now_ns,
            dur_ns,
        });
        plane.now_ns += dur_ns;
    }
}

/// A lane of one collective, filled task after task.
#[derive(Clone, Copy)]
struct Plane {
    collective: Collective,
    call_name: Sym,
    /// Each plane has its own stream.
    first_stream: u32,
    number: i32,
    peer: Option<u32>,
    now_ns: Ns,
}

/// A task's name, link, transport and RDMA type, and the runtime's type for it.
type TaskKind = [&'static str; 5];
const STAGING: TaskKind = ["Memcpy", "ON_CHIP", "SDMA", "", "MEMCPY_ASYNC"];
const WAIT: TaskKind = ["Notify_Wait", "", "LOCAL", "", "NOTIFY_WAIT"];
const HCCS_COPY: TaskKind = ["Memcpy", "HCCS", "SDMA", "", "MEMCPY_ASYNC"];
const HCCS_REDUCE: TaskKind = ["Reduce_Inline", "HCCS", "SDMA", "", "MEMCPY_ASYNC"];
const RDMA_PAYLOAD: TaskKind = ["RDMASend", "ROCE", "RDMA", "RDMA_SEND_PAYLOAD", "RDMA_SEND"];
const RDMA_NOTIFY: TaskKind = ["RDMASend", "ROCE", "RDMA", "RDMA_SEND_NOTIFY", "RDMA_SEND"];
const NOTIFY_BYTES: u64 = 4;
