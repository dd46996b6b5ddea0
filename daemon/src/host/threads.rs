//! The daemon's threads: their stacks, and which of them give way.

use std::sync::Mutex;

use revisor_rules::interrupt::Interrupt;

use super::sync::Unpoisoned;

/// Compiling and asking a plan recurse once for each attribute.
const STACK: usize = 16 << 20;

pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    crate::host::memory::keep_small();
    tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK).build()
}

/// Threads that give way to queries.
pub fn background() -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new()
        .thread_name(|_| "background".into())
        .stack_size(STACK)
        .start_handler(|_| yield_to_queries())
        .build()
}

/// Lowers the priority of the calling thread, and of those that it starts.
pub fn yield_to_queries() {
    Priority::Background.take();
}

/// How readily a thread gives way to those that serve connections.
#[derive(Clone, Copy)]
pub enum Priority {
    Normal = 0,
    Lower = 3,
    Background = 15,
}

impl Priority {
    /// A thread cannot get its priority back, so only one that is kept for such work may call this.
    fn take(self) {
        let now = rustix::process::getpriority_process(None).unwrap_or(0);
        _ = rustix::process::setpriority_process(None, now.max(self as i32));
    }
}

/// Threads of one priority, which are started as jobs come.
pub struct Workers(Option<tokio::runtime::Runtime>);

impl Workers {
    pub fn new(priority: Priority) -> Self {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.thread_stack_size(STACK).on_thread_start(move || priority.take());
        Self(Some(builder.build().expect("without drivers it opens nothing")))
    }

    pub fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> tokio::task::JoinHandle<T> {
        self.0.as_ref().expect("it is there until the drop").spawn_blocking(job)
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

/// Runs a report's parallel work on threads of its own, which stop when it is interrupted. In a shared
/// pool, one report would wait for another.
pub fn in_own_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    // Starting threads takes a tenth of the time of a small report.
    static IDLE: Mutex<Option<rayon::ThreadPool>> = Mutex::new(None);
    let idle = IDLE.lock().unpoisoned().take();
    let Ok(pool) = idle.map_or_else(report_pool, Ok) else { return work() };
    let interrupt = Interrupt::current().unwrap_or_default();
    pool.spawn_broadcast({
        let interrupt = interrupt.clone();
        move |_| interrupt.bind()
    });
    let result = pool.install(|| {
        interrupt.bind();
        work()
    });
    *IDLE.lock().unpoisoned() = Some(pool);
    result
}

fn report_pool() -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    let threads = rayon::current_num_threads().min(8);
    rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK).build()
}

/// Gives rayon's shared threads the stack that a plan needs.
pub fn size_shared_threads() {
    _ = rayon::ThreadPoolBuilder::new().stack_size(STACK).build_global();
}
