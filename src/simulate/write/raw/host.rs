//! What CANN records on the host: API calls, and what each launch was.

use std::io::Write;

use indexmap::IndexSet;
use itertools::Itertools;

use super::driven::{Driver, Drivers, Reporter};
use super::{Clock, Series};
use crate::import::raw::records::names::{self, NumberedNames};
use crate::import::raw::records::*;
use crate::model::{Collective, CommTask, HostCall, Kernel, Layer, Ns, Profile, Sym, group_hash};
use crate::simulate::Spec;
use crate::simulate::layout::Teams;
use crate::simulate::noise::TICK_NS;
use crate::simulate::write::launches::{Launch, TaskContent, launches};

/// A level and a type of the type dictionary, with its name.
type Kind = (u16, u32, &'static str);
const LAUNCH: Kind = (level::NODE, 5, "launch");
const NODE_INFO: Kind = (level::NODE, 0, "node_basic_info");
const TENSOR_INFO: Kind = (level::NODE, 1, "tensor_info");
const CONTEXT_INFO: Kind = (level::NODE, 4, "context_id_info");
const OP_INFO: Kind = (level::NODE, 10, "hccl_op_info");
const HCCL_INFO: Kind = (level::COMMUNICATION, 0, "hccl_info");
const MASTER: Kind = (level::COMMUNICATION, 0x10001, "master");
const SLAVE: Kind = (level::COMMUNICATION, 0x10002, "slave");
const TASK_TRACK: Kind = (level::RUNTIME, 802, "task_track");
const GROUP_INFO: Kind = (level::NODE, 12, "mc2_comm_info");
const KINDS: [Kind; 10] =
    [GROUP_INFO, LAUNCH, NODE_INFO, TENSOR_INFO, CONTEXT_INFO, OP_INFO, HCCL_INFO, MASTER, SLAVE, TASK_TRACK];

/// The high half of an API's type is its class.
const RUNTIME_API_CLASS: u32 = 3 << 16;
const OPERATOR_API_CLASS: u32 = 5 << 16;
const HCCL_API_CLASS: u32 = 7 << 16;

const TASK_INFOS: &str = "aging.additional.hccl_info";
const API_EVENTS: &str = "aging.api_event.data";

struct Writer<'a> {
    profile: &'a Profile,
    clock: Clock,
    series: Series,
    /// The hash dictionary; a text's key is its hash.
    texts: IndexSet<String>,
    teams: Teams,
    /// Set if the AI CPU drives the collectives.
    drivers: Option<Drivers>,
    /// What the AI CPU reports on the device, in the words of this dictionary.
    reports: Series,
    /// The communication streams that a group's record has named.
    listed_streams: IndexSet<u16>,
}

/// The host's records, and the reports of the AI CPU.
pub fn records(spec: &Spec, profile: &Profile, clock: Clock, is_driven: bool) -> (Series, Series) {
    let teams = Teams::of(spec, profile.rank.id);
    let texts = teams.0.iter().map(|(_, team)| team.name(spec)).collect();
    let (series, reports, listed_streams) = Default::default();
    let drivers = is_driven.then(Drivers::default);
    let mut writer = Writer { profile, clock, series, texts, teams, drivers, reports, listed_streams };
    let mut types: Vec<(u16, u32, &str)> = KINDS.into();
    types.extend(names::RUNTIME_TASK_TYPE.iter().map(|(kind, name)| (level::RUNTIME, kind, name)));
    let mut apis = IndexSet::new();
    for call in profile.detail.host_calls.iter().filter(|call| call.layer == Layer::Acl) {
        let name = &profile.rank.strings[call.name];
        let (index, is_new) = apis.insert_full(call.name);
        let kind = api_class(name) + index as u32 + 1;
        types.extend(is_new.then_some((level::ACL, kind, name)));
        writer.span((level::ACL, kind, ""), &call, 0);
    }
    launches(profile).for_each(|launch| writer.launch(launch));

    let Writer { mut series, texts, reports, .. } = writer;
    let lines = types.into_iter().map(|(level, kind, name)| format!("{level}_{kind}:{name}\n"));
    series.bytes("unaging.additional.type_info_dic").extend(lines.flat_map(String::into_bytes));
    for text in texts {
        writeln!(series.bytes("unaging.additional.hash_dic"), "{}:{text}", group_hash(&text)).expect("memory");
    }
    (series, reports)
}

fn api_class(name: &str) -> u32 {
    match name {
        _ if name.starts_with("aclnn") => OPERATOR_API_CLASS,
        _ if name.starts_with("Hccl") => HCCL_API_CLASS,
        _ => RUNTIME_API_CLASS,
    }
}

fn value(names: NumberedNames, name: &str) -> u32 {
    names.value(name).unwrap_or(NONE)
}

impl<'a> Writer<'a> {
    fn launch(&mut self, launch: Launch) {
        match launch.content {
            TaskContent::Compute(kernel) => self.kernel(launch, &kernel),
            TaskContent::Communicate { op, part, index } => {
                let node = self.call(op.launch_id);
                let call = self.call(op.launch_id.map(|node| node + 1 + index));
                let name = self.key(self.text(call.name));
                let op_info = (index == 0).then(|| self.collective(&op, &node, name));
                let info = self.comm_task(&op, &part, &call);
                let Some(driver) = self.drivers.as_mut().map(|drivers| drivers.of(&op, index)) else {
                    self.span(if part.plane == Some(0) { MASTER } else { SLAVE }, &call, name);
                    self.series.add(TASK_INFOS, &info);
                    return self.track(launch, &call, self.text(launch.task.task_type), 0);
                };
                self.hand_over(Launch { stream: driver.stream, id: driver.task, flip: None, ..launch }, &call, info);
                self.list_stream(launch.stream, driver, &info, &node);
                let mut reporter = Reporter::new(&mut self.reports, driver, (&op, index), self.clock);
                launch.flip.into_iter().for_each(|number| reporter.flip(launch.stream, number));
                if let Some(op_info) = op_info {
                    reporter.op(op_info, info.rank_size);
                    reporter.boundary((launch.stream, launch.id), false);
                }
                reporter.task((launch.stream, launch.id), &info);
                if launch.ends_collective {
                    reporter.boundary((launch.stream, launch.id), true);
                }
            }
        }
    }

    /// During a collective's first call the host launches the kernel, and during its second a wait for that.
    fn hand_over(&mut self, driver: Launch, call: &HostCall, info: HcclInfo) {
        let TaskContent::Communicate { op, index: index @ 0..2, .. } = driver.content else { return };
        let name = self.key(self.text(call.name));
        if index == 0 {
            let kernel = self.key(&format!("{}AicpuKernel", self.text(op.op_type)));
            self.span(LAUNCH, call, kernel);
            let (header, task_type) = (self.header(NODE_INFO, call), value(names::NODE_TASK_TYPE, "AI_CPU"));
            let info = NodeBasicInfo { header, op_name: kernel, task_type, op_type: kernel, blocks: 1, op_flag: 0 };
            self.series.add("aging.compact.node_basic_info", &info);
            self.track(driver, call, "KERNEL_AICPU", 0);
        } else {
            self.span(MASTER, call, name);
            self.series.add(TASK_INFOS, &info);
            self.track(Launch { stream: driver.stream + 1, ..driver }, call, "NOTIFY_WAIT", 0);
        }
    }

    fn list_stream(&mut self, stream: u16, driver: Driver, info: &HcclInfo, node: &HostCall) {
        if self.listed_streams.insert(stream) {
            let mut group = Mc2CommInfo {
                header: self.header(GROUP_INFO, node),
                group: info.group,
                rank_size: info.rank_size,
                rank_id: info.local_rank,
                user_rank_id: self.profile.rank.id,
                kernel_stream: driver.stream.into(),
                count: 1,
                streams: [0; 8],
            };
            group.streams[0] = stream.into();
            self.series.add("unaging.additional.mc2_comm_info", &group);
        }
    }

    fn kernel(&mut self, launch: Launch, kernel: &Kernel) {
        let node = self.call(kernel.launch_id);
        let op_name = self.key(self.text(kernel.name));
        self.span(LAUNCH, &node, op_name);
        let blocks = kernel.blocks.unwrap_or(1);
        let info = NodeBasicInfo {
            header: self.header(NODE_INFO, &node),
            op_name,
            task_type: value(names::NODE_TASK_TYPE, self.text(kernel.core)),
            op_type: self.key(self.text(kernel.op_type)),
            blocks: blocks | (kernel.mix_blocks.unwrap_or(0) / blocks) << 16,
            op_flag: 0,
        };
        self.series.add("aging.compact.node_basic_info", &info);
        self.tensors(kernel, &node, op_name);
        if let Some(context) = kernel.context {
            let mut info = ContextIdInfo { header: self.header(CONTEXT_INFO, &node), op_name, count: 1, ids: [0; 55] };
            info.ids[0] = context;
            self.series.add("aging.additional.context_id_info", &info);
        }
        let task_type = match self.text(kernel.core) {
            "AI_CORE" => "KERNEL_AICORE",
            "AI_VECTOR_CORE" => "KERNEL_AIVEC",
            _ => "KERNEL_MIX_AIC",
        };
        self.track(launch, &node, task_type, op_name);
    }

    fn tensors(&mut self, kernel: &Kernel, node: &HostCall, op_name: u64) {
        let sides = [
            [kernel.input_shapes, kernel.input_dtypes, kernel.input_formats],
            [kernel.output_shapes, kernel.output_dtypes, kernel.output_formats],
        ];
        let mut tensors = Vec::new();
        for (side, kind) in sides.into_iter().zip(0..) {
            let [shapes, dtypes, formats] = side.map(|list| self.text(list).split(';'));
            for (shape, dtype, format) in itertools::izip!(shapes, dtypes, formats) {
                let mut dims = [0; 8];
                dims.iter_mut().set_from(shape.split(',').filter_map(|size| size.parse().ok()));
                let (format, dtype) = (value(names::TENSOR_FORMAT, format), value(names::TENSOR_DTYPE, dtype));
                tensors.push(Tensor { kind, format, dtype, dims });
            }
        }
        let head = TensorInfoHead { header: self.header(TENSOR_INFO, node), op_name, count: 0 };
        for some in tensors.chunks(TensorInfo::default().tensors.len()) {
            let mut info =
                TensorInfo { head: TensorInfoHead { count: some.len() as u32, ..head }, ..TensorInfo::default() };
            info.tensors[..some.len()].copy_from_slice(some);
            self.series.add("aging.additional.tensor_info", &info);
        }
    }

    fn collective(&mut self, op: &Collective, node: &HostCall, name: u64) -> HcclOp {
        self.span(LAUNCH, node, name);
        let header = self.header(NODE_INFO, node);
        let task_type = value(names::NODE_TASK_TYPE, "COMMUNICATION");
        let info = NodeBasicInfo { header, op_name: name, task_type, op_type: name, blocks: 0, op_flag: 0 };
        self.series.add("aging.compact.node_basic_info", &info);
        let info = HcclOp {
            header: self.header(OP_INFO, node),
            flags: if op.retry == Some(true) { HcclOp::RETRY } else { 0 },
            data_type: value(names::HCCL_DATA_TYPE, self.text(op.data_type)) as u8,
            algorithm: self.key(self.text(op.algorithm)),
            count: op.elements.unwrap_or(0) as u64,
            group: op.group_id.unwrap_or(0),
        };
        self.series.add("aging.compact.hccl_op_info", &info);
        info
    }

    fn comm_task(&mut self, op: &Collective, part: &CommTask, call: &HostCall) -> HcclInfo {
        let group = op.group_id.unwrap_or(0);
        let team = self.teams.get(op.group_id);
        HcclInfo {
            header: self.header(HCCL_INFO, call),
            item_id: self.key(self.text(part.name)),
            ccl_tag: self.key(self.text(op.op_type)),
            group,
            local_rank: team.position(self.profile.rank.id),
            remote_rank: part.peer.unwrap_or(NONE),
            rank_size: team.size,
            plane: part.plane.unwrap_or(0) as u32,
            context: NONE,
            estimated_us: part.dur_ns as f64 / 1e3,
            size: part.bytes.unwrap_or(0) as u64,
            data_type: value(names::HCCL_DATA_TYPE, self.text(op.data_type)),
            link: value(names::LINK, self.text(part.link)),
            transport: value(names::TRANSPORT, self.text(part.transport)),
            rdma_type: value(names::RDMA_TYPE, self.text(part.rdma_type)),
            ..HcclInfo::default()
        }
    }

    /// The runtime sends a task during `call`, and before it a flip if the stream's ids have wrapped.
    fn track(&mut self, launch: Launch, call: &HostCall, task_type: &str, kernel_name: u64) {
        let device = DeviceField(self.profile.rank.meta.device.unwrap_or(0) as u16);
        let blank =
            TaskTrack { header: self.header(TASK_TRACK, call), device, stream: launch.stream, ..TaskTrack::default() };
        let flip = launch.flip.map(|batch| TaskTrack {
            header: Header { timestamp: blank.header.timestamp - 1, ..blank.header },
            batch,
            task_type: value(names::RUNTIME_TASK_TYPE, "FLIP_TASK").into(),
            ..blank
        });
        let task_type = value(names::RUNTIME_TASK_TYPE, task_type).into();
        for track in flip.into_iter().chain([TaskTrack { task: launch.id, task_type, kernel_name, ..blank }]) {
            self.series.add("aging.compact.task_track", &track);
        }
    }

    fn span(&mut self, (level, kind, _): Kind, call: &HostCall, item_id: u64) {
        let [begin, end] = [call.start_ns, call.start_ns + call.dur_ns].map(|time| self.clock.host_ticks(time));
        self.series.add(API_EVENTS, &ApiEvent { level, kind, thread: call.thread, request_id: 0, begin, end, item_id });
    }

    /// The header of a record that is reported just before `call` returns.
    fn header(&self, (level, kind, _): Kind, call: &HostCall) -> Header {
        let time_ns: Ns = call.start_ns + call.dur_ns - TICK_NS;
        Header { level, kind, thread: call.thread, data_len: 0, timestamp: self.clock.host_ticks(time_ns) }
    }

    fn call(&self, id: Option<u32>) -> HostCall {
        self.profile.detail.host_calls.get(id.expect("raw jobs have host calls") as usize)
    }

    fn text(&self, sym: Sym) -> &'a str {
        &self.profile.rank.strings[sym]
    }

    fn key(&mut self, text: &str) -> u64 {
        if !self.texts.contains(text) {
            self.texts.insert(text.into());
        }
        group_hash(text)
    }
}
