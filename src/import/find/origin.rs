//! Which process made a capture, and when: what tells one run from another.

use serde_json::Value;

use super::kind::Kind;
use super::{exports, layout};
use crate::import::tables::kernels;
use crate::import::{Capture, Log, json, metadata, number};
use crate::model::Ns;

pub const SECOND: Ns = 1_000_000_000;

/// A place in a job, which only one capture of a run can fill.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seat {
    Rank(u32),
    Device(Option<String>, u32),
    /// A framework's name for its process.
    Worker(String),
    /// A cluster result holds all ranks.
    WholeJob,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Window {
    pub start_ns: Ns,
    pub end_ns: Ns,
}

#[derive(Default)]
pub struct Origin {
    pub seat: Option<Seat>,
    /// Unix time; a single point where only one time is known.
    pub window: Option<Window>,
    /// The local time in the folder's name, from an arbitrary origin.
    pub named_ns: Option<Ns>,
}

impl Origin {
    pub fn of(capture: &Capture) -> Origin {
        if capture.is_cluster_result() {
            return Origin { seat: Some(Seat::WholeJob), ..Origin::default() };
        }
        if let Some(trace) = capture.inputs_of(Kind::GpuTrace).next() {
            let (rank, named_ns) = crate::import::kineto::rank_and_start(&trace.file);
            let seat = rank.or(trace.rank).map_or(Seat::Worker(String::new()), Seat::Rank);
            return Origin { seat: Some(seat), window: None, named_ns };
        }
        // Damage is reported when the capture is read.
        let document = |kind: Kind, name: &str| {
            let named = capture
                .inputs_of(kind)
                .filter(|input| input.file.name().starts_with(name) && !input.file.path.ends_with(".done"));
            let input = named.max_by_key(|input| layout::device_of(input).is_some());
            input.and_then(|input| json::document(&input.file, &mut Log::default())).unwrap_or(Value::Null)
        };
        let raw_info = document(Kind::RawMetadata, "info.json");
        let raw_time = |name, key| json::integer(&document(Kind::RawMetadata, name)[key])?.checked_mul(1000);
        let (worker, stamp) = worker_and_stamp(layout::split(&capture.folder).1).unzip();
        let rank = capture.named_rank().or(json::id(&raw_info["rank_id"]));
        let rank = rank.or(layout::rank_of_folder(&capture.folder)).map(Seat::Rank);
        let device = json::id(&raw_info["devices"]).map(|id| Seat::Device(metadata::words(&raw_info["hostname"]), id));
        let window = framework_window(&document(Kind::ProfilerInfo, ""))
            .or_else(|| {
                window(raw_time("start_info", "collectionTimeBegin"), raw_time("end_info", "collectionTimeEnd"))
            })
            .or_else(|| window(kernels::first_start(&capture.inputs_of(Kind::KernelTable).next()?.file), None));
        Origin {
            seat: rank.or(device).or(worker.filter(|name| !name.starts_with("PROF")).map(Seat::Worker)),
            window,
            named_ns: stamp.and_then(|stamp| Ns::try_from(exports::seconds(stamp)).ok()?.checked_mul(SECOND)),
        }
    }
}

fn window(start: Option<Ns>, end: Option<Ns>) -> Option<Window> {
    let (start, end) = (start.and_then(number::instant), end.and_then(number::instant));
    Some(Window { start_ns: start.or(end)?, end_ns: end.max(start)? })
}

fn framework_window(info: &Value) -> Option<Window> {
    let time = |part: &str, key: &str| json::integer(&info[part][key]).and_then(number::instant);
    let end = time("end_info", "collectionTimeEnd")?;
    let monotonic = time("start_info", "start_monotonic").zip(time("end_info", "MonotonicTimeEnd"));
    window(monotonic.map(|(began, ended)| end - (ended - began)), Some(end))
}

/// The parts of `<worker>_<YYYYMMDDhhmmss…>_…`, with the year counted from 2000.
fn worker_and_stamp(name: &str) -> Option<(String, u64)> {
    let stamp = name.split('_').find(|part| part.len() >= 14 && part.bytes().all(|byte| byte.is_ascii_digit()))?;
    Some((name.split_once(stamp)?.0.to_owned(), stamp[2..14].parse().ok()?))
}
