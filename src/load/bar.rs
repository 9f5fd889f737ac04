//! A progress bar for a long load, on a terminal only.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::Loader;

/// A load that ends sooner shows no bar.
const REDRAW: Duration = Duration::from_millis(100);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Standard error for log lines, which must not land in the middle of a bar.
pub struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write_all(line)).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Bar {
    is_releasing: AtomicBool,
}

impl Bar {
    pub fn release(&self) {
        self.is_releasing.store(true, Ordering::Relaxed);
    }
}

pub(super) fn showing<T>(loader: &Loader, work: impl FnOnce(&Bar) -> T) -> T {
    let state = Bar::default();
    if !io::stderr().is_terminal() {
        return work(&state);
    }
    let style = ProgressStyle::with_template("{msg:8} {prefix} {wide_bar} {percent:>3}% of {total_bytes}");
    let bar = ProgressBar::hidden().with_style(style.expect("the template is sound"));
    let bar = BARS.add(bar.with_prefix(loader.input.header.file_name.replace(char::is_control, "\u{fffd}")));
    let redraw = || {
        bar.set_length(loader.input.size());
        bar.set_position(loader.progress.bytes_read());
        bar.set_message(if state.is_releasing.load(Ordering::Relaxed) { "loading" } else { "checking" });
    };
    let outcome = with_every(REDRAW, redraw, || work(&state));
    bar.finish_and_clear();
    BARS.remove(&bar);
    outcome
}

/// Does `work`, while another thread calls `tick` after each `period`.
pub(super) fn with_every<T>(period: Duration, tick: impl Fn() + Send, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                tick();
            }
        });
        work()
    })
}
