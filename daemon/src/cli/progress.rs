//! A progress bar, for whoever is watching the terminal.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// `progress` gives the stage of `work`, and the share of it that is done.
pub fn with_progress<T>(
    work: impl FnOnce() -> T,
    progress: impl Fn() -> Option<(&'static str, f64)> + Send,
) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (done, is_done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let style =
                indicatif::ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed} {msg}")
                    .expect("it is valid");
            let bar = indicatif::ProgressBar::new(1000).with_style(style);
            while is_done.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout)
            {
                let (stage, share) = progress().unwrap_or(("waiting", 0.0));
                bar.set_message(stage);
                bar.set_position((share * 1000.0) as u64);
            }
            bar.finish_and_clear();
        });
        let result = work();
        drop(done);
        result
    })
}
