//! The daemon's threads: their stacks, and which of them give way.

/// Compiling and asking a plan recurse once for each attribute.
const STACK: usize = 16 << 20;

pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    crate::memory::keep_small();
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
    let now = rustix::process::getpriority_process(None).unwrap_or(0);
    _ = rustix::process::setpriority_process(None, now.max(10));
}

/// Gives rayon's shared threads the stack that a plan needs.
pub fn size_shared_threads() {
    _ = rayon::ThreadPoolBuilder::new().stack_size(STACK).build_global();
}
