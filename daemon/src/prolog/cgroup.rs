//! How much memory the cgroups of this process have left, under cgroup v1 or v2.

use std::fs;
use std::path::{Path, PathBuf};

/// Where a version of cgroups keeps its figures.
struct CgroupFiles {
    limit: &'static str,
    /// The keys of `memory.stat` that count what the kernel cannot drop, as it can its caches.
    used: &'static [&'static str],
}

const V1: CgroupFiles =
    CgroupFiles { limit: "memory.limit_in_bytes", used: &["total_rss", "total_shmem"] };
const V2: CgroupFiles = CgroupFiles {
    limit: "memory.max",
    used: &["anon", "shmem", "sock", "kernel_stack", "pagetables", "slab_unreclaimable"],
};

/// v1 writes "no limit" as a number just under 2^63.
const UNLIMITED: u64 = 1 << 62;

/// A cgroup with a limit on memory.
struct Cgroup {
    folder: PathBuf,
    layout: &'static CgroupFiles,
    limit: u64,
}

/// Those that limit this process: its own, and those above it.
pub struct Cgroups(Vec<Cgroup>);

impl Cgroups {
    pub fn own() -> Self {
        let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let mounts = fs::read("/proc/self/mountinfo").unwrap_or_default();
        let mounts = String::from_utf8_lossy(&mounts);
        Self(mounts.lines().filter_map(|mount| limited(mount, &memberships)).flatten().collect())
    }

    /// The bytes that the fullest has left, or `None` if there is no limit.
    pub fn room(&self) -> Option<u64> {
        self.0.iter().map(Cgroup::room).min()
    }
}

impl Cgroup {
    fn at(folder: &Path, layout: &'static CgroupFiles) -> Option<Self> {
        let limit = fs::read_to_string(folder.join(layout.limit)).ok()?.trim().parse().ok()?;
        (limit < UNLIMITED).then(|| Self { folder: folder.to_owned(), layout, limit })
    }

    fn room(&self) -> u64 {
        let stat = fs::read_to_string(self.folder.join("memory.stat")).unwrap_or_default();
        let used = stat
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter(|(key, _)| self.layout.used.contains(key))
            .filter_map(|(_, bytes)| bytes.parse::<u64>().ok())
            .sum();
        self.limit.saturating_sub(used)
    }
}

/// The limited cgroups of this process below one line of `mountinfo`.
fn limited(mount: &str, memberships: &str) -> Option<Vec<Cgroup>> {
    let (place, system) = mount.split_once(" - ")?;
    let (layout, controller) = match system.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => (&V2, ""),
        ["cgroup", _, options] if lists(options, "memory") => (&V1, "memory"),
        _ => return None,
    };
    let own = memberships.lines().find_map(|line| {
        let (_, line) = line.split_once(':')?;
        let (controllers, path) = line.split_once(':')?;
        lists(controllers, controller).then_some(Path::new(path))
    })?;
    // A container may have only its own part of the hierarchy mounted.
    let [_, _, _, root, mount_point, ..] = place.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let below = own.strip_prefix(root).ok()?;
    let folders = below.ancestors().map(|cgroup| Path::new(mount_point).join(cgroup));
    Some(folders.filter_map(|folder| Cgroup::at(&folder, layout)).collect())
}

fn lists(list: &str, word: &str) -> bool {
    list.split(',').any(|item| item == word)
}
