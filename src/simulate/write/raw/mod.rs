//! One simulated rank as raw records of an Ascend 910B.

mod clock;
mod device;
mod driven;
mod framework;
mod host;
mod metadata;

use std::collections::BTreeMap;
use std::io;

pub use clock::Clock;

use super::{Format, START_STAMP};
use crate::export::vendor::Sink;
use crate::import::raw::records::Record;
use crate::model::Profile;
use crate::simulate::Spec;
use crate::simulate::record::process_id;

/// The collector starts a new slice at about this size. Every record size divides it.
const SLICE_BYTES: usize = 2_000 * 3_840;

/// The files of one `data` folder, by the name of their series.
#[derive(Default)]
struct Series(BTreeMap<&'static str, Vec<u8>>);

impl Series {
    fn bytes(&mut self, name: &'static str) -> &mut Vec<u8> {
        self.0.entry(name).or_default()
    }

    fn add(&mut self, name: &'static str, record: &impl Record) {
        record.append_to(self.bytes(name));
    }

    fn write(self, folder: &str, suffix: &str, sink: &mut dyn Sink) -> io::Result<()> {
        for (name, bytes) in self.0 {
            for (number, slice) in bytes.chunks(SLICE_BYTES).enumerate() {
                write_closed(sink, &format!("{folder}/data/{name}{suffix}.slice_{number}"), slice)?;
            }
        }
        Ok(())
    }
}

/// A file, and the mark that the collector leaves when it has closed it.
fn write_closed(sink: &mut dyn Sink, path: &str, bytes: &[u8]) -> io::Result<()> {
    sink.add_bytes(path, bytes)?;
    sink.add_bytes(&format!("{path}.done"), format!("filesize:{}\n", bytes.len()).as_bytes())
}

pub fn write(
    spec: &Spec,
    profile: &Profile,
    (clock, format): (Clock, Format),
    folder: &str,
    sink: &mut dyn Sink,
) -> io::Result<()> {
    let (rank, device) = (profile.rank.id, profile.rank.meta.device.unwrap_or_default());
    let pid = process_id(spec, rank);
    let capture = format!("{folder}/PROF_000001_{START_STAMP}_SIMULATED{rank:07}");
    metadata::write(spec, &profile.rank, clock, &capture, sink)?;
    let is_driven = format == Format::RawAicpu;
    let (on_host, reports) = host::records(spec, profile, clock, is_driven);
    on_host.write(&format!("{capture}/host"), "", sink)?;
    let on_device = device::records(profile, clock, is_driven, reports);
    on_device.write(&format!("{capture}/device_{device}"), &format!(".{device}"), sink)?;
    let files = framework::records(profile, clock, pid.into());
    files.0.iter().try_for_each(|(name, bytes)| sink.add_bytes(&format!("{folder}/FRAMEWORK/{name}"), bytes))
}
