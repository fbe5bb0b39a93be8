//! What the readers of one capture share.

use std::collections::BTreeSet;

use super::{Log, number};
use crate::model::{Strings, Sym};

/// The state of reading one device out of a capture's files. Each reader returns the tables that its files hold, as a
/// `Profile` whose symbols are in `strings`.
pub struct Reading<'a> {
    pub strings: Strings,
    pub log: &'a mut Log,
    pub devices: Devices,
}

impl Reading<'_> {
    /// The symbol for `text`; none for the profiler's words for a missing value.
    pub fn intern(&mut self, text: &str) -> Sym {
        self.strings.intern(number::known(text))
    }
}

/// Picks one device's rows out of files that may hold those of several.
#[derive(Default)]
pub struct Devices {
    pub chosen: Option<u32>,
    pub others: BTreeSet<u32>,
}

impl Devices {
    /// Whether work that ran on `device` is wanted. The first device seen is chosen.
    pub fn admit(&mut self, device: Option<u32>) -> bool {
        let Some(device) = device else { return true };
        let wanted = *self.chosen.get_or_insert(device) == device;
        if !wanted {
            self.others.insert(device);
        }
        wanted
    }

    /// Whether a side table's row is wanted. Such files can carry a wrong id, so only that of another device with work
    /// of its own turns a row away.
    pub fn owns(&self, device: Option<u32>) -> bool {
        device.is_none_or(|device| !self.others.contains(&device))
    }

    pub fn several(&self) -> bool {
        !self.others.is_empty()
    }
}
