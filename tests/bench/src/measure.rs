//! Runs things, and tells what they took.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use revisor_harness::{Daemon, Setup};

/// The revisor binary that was built beside this one.
pub fn binary() -> PathBuf {
    let binary = std::env::current_exe().expect("it is running").with_file_name("revisor");
    assert!(binary.exists(), "build revisor first, with `cargo build --release`");
    binary
}

pub fn setup() -> Setup {
    Setup::new(binary())
}

/// The result, and the seconds that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (std::hint::black_box(work()), started.elapsed().as_secs_f64())
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<f64> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn median_time<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    median((0..runs).map(|_| timed(&mut work).1))
}

/// The seconds that all its threads have run, in ticks of 10 ms.
pub fn cpu(daemon: &Daemon) -> f64 {
    let stat = std::fs::read_to_string(daemon.proc("stat")).expect("it runs");
    stat.split(' ').skip(13).take(2).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>()
        / 100.0
}

/// Whether one of its threads is at work.
pub fn is_running(daemon: &Daemon) -> bool {
    let threads = std::fs::read_dir(daemon.proc("task")).into_iter().flatten().flatten();
    let mut stats =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("stat")).ok());
    stats.any(|stat| stat.contains(") R "))
}

pub struct Usage {
    pub output: Vec<u8>,
    pub cpu: f64,
    pub wall: f64,
    pub peak_bytes: f64,
}

/// Runs a whole process, which must succeed.
#[expect(unsafe_code, reason = "only wait4 tells what one child has used")]
pub fn usage(command: &mut Command) -> anyhow::Result<Usage> {
    let started = Instant::now();
    let mut output = Vec::new();
    let mut status = 0;
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .with_context(|| format!("cannot run {command:?}"))?;
    child.stdout.take().expect("it is piped").read_to_end(&mut output)?;
    // SAFETY: `rusage` is plain numbers, and both pointers are to locals that outlive the call.
    let used = unsafe {
        let mut used: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut used);
        used
    };
    ensure!(status == 0, "{command:?} has failed");
    let cpu = [used.ru_utime, used.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .sum();
    Ok(Usage {
        output,
        cpu,
        wall: started.elapsed().as_secs_f64(),
        peak_bytes: used.ru_maxrss as f64 * 1024.0,
    })
}
