//! With `NPULENS_FUZZ_KEEP_GOING`, a panic does not end the run: the first input for each place is saved instead.

use std::backtrace::Backtrace;
use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::path::Path;
use std::sync::Mutex;

static PLACES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Replaces libFuzzer's hook, which aborts.
pub fn keep_going_if_asked() {
    if std::env::var_os("NPULENS_FUZZ_KEEP_GOING").is_some() {
        panic::set_hook(Box::new(|panic| {
            let place = place_of(panic);
            if PLACES.lock().unwrap().insert(place.clone()) {
                eprintln!("find: {place}: {}", panic.payload_as_str().unwrap_or_default());
            }
        }));
    }
}

/// Many sums overflow at one line of the standard library, so there the caller tells them apart.
fn place_of(panic: &PanicHookInfo) -> String {
    let line = panic.location().map(ToString::to_string).unwrap_or_default();
    if !line.contains("library/") {
        return line;
    }
    let frames = Backtrace::force_capture().to_string();
    let caller = frames.lines().find_map(|frame| Some(frame.split_once(": npulens::")?.1));
    format!("{line} in {}", caller.unwrap_or_default())
}

pub fn watch(target: &str, input: &[u8], run: impl FnOnce()) {
    let count = || PLACES.lock().unwrap().len();
    let before = count();
    if panic::catch_unwind(AssertUnwindSafe(run)).is_err() && count() > before {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("artifacts");
        let path = folder.join(format!("{target}-{}-{before}", std::process::id()));
        std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, input)).expect("the find can be saved");
        eprintln!("saved as {}", path.display());
    }
}
