//! Captured graphs: which graph a stream belonged to at a time, and what its operators are.

use super::HostFolder;
use super::details::Basics;
use super::tensors::Signatures;
use crate::import::raw::kinds::Kind;
use crate::import::raw::records::{
    CaptureOpInfo, CaptureStreamInfo, CaptureStreamInfoV2, Header, NodeBasicInfo, Record, Tensor, known,
};
use crate::import::raw::search::with_key;
use crate::model::{Kernel, Ns};

const STARTED: u8 = 0;
/// The most graphs that are compared for one task whose graph is not known.
const MAX_CANDIDATES: usize = 64;

/// A stream on which a graph was captured.
#[derive(Clone, Copy)]
pub struct GraphStream {
    pub device: u16,
    pub stream: u32,
    /// The stream that the program used.
    pub original: u32,
    model: u32,
    start: Ns,
    /// When the graph was destroyed.
    end: Ns,
}

struct GraphOp {
    /// Device, stream and task.
    task: (u32, u32, u32),
    model: u32,
    time: Ns,
    kernel: Kernel,
}

pub struct Graphs {
    /// By device, stream and start.
    pub streams: Vec<GraphStream>,
    /// By task, model and time.
    ops: Vec<GraphOp>,
}

impl Graphs {
    pub fn read(source: &mut HostFolder) -> Graphs {
        Graphs { streams: read_streams(source), ops: read_ops(source) }
    }

    fn uses(&self, device: u16, stream: u32) -> &[GraphStream] {
        with_key(&self.streams, (device, stream), |known| (known.device, known.stream))
    }

    /// The graph that `stream` was capturing at `time`.
    pub fn model(&self, device: u16, stream: u32, time: Ns) -> Option<u32> {
        let uses = self.uses(device, stream);
        let latest = uses[..uses.partition_point(|known| known.start <= time)].last()?;
        (time <= latest.end).then_some(latest.model)
    }

    /// The operator that was captured as this task at `time`. Ids are used again once a graph is destroyed.
    pub fn operator(&self, device: u16, stream: u32, task: u32, time: Ns) -> Option<Kernel> {
        let ops = with_key(&self.ops, (device.into(), stream, task), |op| op.task);
        let model = self.model(device, stream, time);
        let ops = match model {
            Some(model) => with_key(ops, model, |op| op.model),
            None if self.uses(device, stream).first().is_some_and(|first| first.start <= time) => return None,
            None => ops,
        };
        let next = if model.is_some() { ops.partition_point(|op| op.time < time) } else { 0 };
        let nearby = ops.iter().skip(next.saturating_sub(1)).take(MAX_CANDIDATES);
        nearby.min_by_key(|op| op.time.abs_diff(time)).map(|op| op.kernel)
    }
}

fn read_streams(source: &mut HostFolder) -> Vec<GraphStream> {
    let mut records: Vec<CaptureStreamInfoV2> = source.collect(Kind::CaptureStream, |info: CaptureStreamInfo, _, _| {
        Some(CaptureStreamInfoV2 {
            header: info.header,
            device: info.device,
            status: u8::from(info.status != 0),
            model_stream: info.model_stream.into(),
            original_stream: info.original_stream.into(),
            model_id: info.model_id.into(),
        })
    });
    records.append(&mut source.collect(Kind::CaptureStreamV2, |info, _, _| Some(info)));
    let time = |info: &CaptureStreamInfoV2| source.clock.ns(info.header.timestamp);
    let (starts, ends): (Vec<_>, Vec<_>) = records.into_iter().partition(|info| info.status == STARTED);
    let mut ends: Vec<((u16, u32), Ns)> = ends.iter().map(|info| ((info.device, info.model_id), time(info))).collect();
    ends.sort();
    let stream = |info: &CaptureStreamInfoV2| {
        let (start, ends) = (time(info), with_key(&ends, (info.device, info.model_id), |end| end.0));
        let end = ends.get(ends.partition_point(|end| end.1 < start)).map_or(Ns::MAX, |end| end.1);
        let (device, stream, original) = (info.device, info.model_stream, info.original_stream);
        GraphStream { device, stream, original, model: info.model_id, start, end }
    };
    let mut streams: Vec<GraphStream> = starts.iter().map(stream).collect();
    streams.sort_by_key(|known| (known.device, known.stream, known.start));
    streams
}

fn read_ops(source: &mut HostFolder) -> Vec<GraphOp> {
    let (mut ops, mut signatures) = (Vec::new(), Signatures::default());
    let mut add = |bytes: &[u8]| {
        let info = CaptureOpInfo::decode(bytes)?;
        let tensors = bytes.get(CaptureOpInfo::TENSORS_AT..)?;
        let tensors = &tensors[..tensors.len().min(Tensor::SIZE.saturating_mul(info.count as usize))];
        let CaptureOpInfo { header, op_name, task_type, op_type, blocks, op_flag, .. } = info;
        let mut kernel =
            Kernel { name: source.texts.hashed(op_name), model_id: known(info.model_id), ..Kernel::default() };
        if op_type != 0 {
            let basics = NodeBasicInfo { header, op_name, task_type, op_type, blocks, op_flag };
            Basics::new(&basics, true, source.texts).apply(&mut kernel);
        }
        signatures.of(tensors, source.texts).apply(&mut kernel);
        let time = source.clock.ns(header.timestamp);
        ops.push(GraphOp { task: (info.device, info.stream, info.task), model: info.model_id, time, kernel });
        Some(())
    };
    for series in source.folder.series(Kind::CaptureOp) {
        series.frames::<CaptureOpInfo>(source.log, &mut add);
    }
    for series in source.folder.series(Kind::CaptureOpVariable) {
        series.sized_frames(Header::SIZE, source.log, |header: Header| header.data_len, &mut add);
    }
    ops.sort_by_key(|op| (op.task, op.model, op.time));
    ops
}
