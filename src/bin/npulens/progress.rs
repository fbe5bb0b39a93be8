//! One line on a terminal that shows that long work goes on. Pipes and files get nothing.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(500);

/// Does `work`, and meanwhile shows what `status` says and the seconds so far.
pub fn during<T>(status: impl Fn() -> String + Sync, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (running, ended) = mpsc::channel::<()>();
    let (status, began) = (&status, Instant::now());
    std::thread::scope(move |scope| {
        scope.spawn(move || {
            let mut width = 0;
            while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let line = format!("{}, {} s", status(), began.elapsed().as_secs());
                width = width.max(line.len());
                eprint!("\r{line:width$}");
            }
            if width > 0 {
                eprint!("\r{:width$}\r", "");
            }
        });
        let _running = running;
        work()
    })
}
