//! How the daemon's memory is paged: small and level at rest, and fast while a large file is read.

use std::sync::Mutex;

use rustix::thread::disable_transparent_huge_pages;

use crate::host::sync::Unpoisoned;

/// From this size on, page faults would take a quarter of the time of a file's change.
const LARGE_FILE: u64 = 16 << 20;

static LARGE_FILES: Mutex<usize> = Mutex::new(0);

pub fn keep_small() {
    // Huge pages would double what a daemon of many threads keeps resident.
    _ = disable_transparent_huge_pages(true);
    // Unless freed memory goes back at once, sled's large and barely used buffers land on it, and
    // keep more of it resident with every opening of the store.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
}

/// Allows huge pages while it lives.
pub struct HugePages(());

impl HugePages {
    pub fn for_file(size: u64) -> Option<Self> {
        if size < LARGE_FILE {
            return None;
        }
        count(1);
        Some(Self(()))
    }
}

impl Drop for HugePages {
    fn drop(&mut self) {
        count(-1);
    }
}

fn count(change: isize) {
    let mut files = LARGE_FILES.lock().unpoisoned();
    *files = files.saturating_add_signed(change);
    _ = disable_transparent_huge_pages(*files == 0);
}
