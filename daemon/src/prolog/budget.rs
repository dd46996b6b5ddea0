//! Keeps the child within the memory that its cgroup has left. If the kernel had to step in, it
//! might kill the whole container.

use std::process::{Child, Command};
use std::{fs, io};

use bytesize::ByteSize;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use super::cgroup::Cgroups;

/// Left free for the daemon, its probes, and the pages of the program itself.
const MARGIN: u64 = 32 << 20;

pub struct MemoryBudget {
    cgroups: Cgroups,
    /// What the child may allocate, as of its start.
    pub bytes: ByteSize,
}

impl MemoryBudget {
    /// `None` if no cgroup limits memory.
    pub fn now() -> Option<Self> {
        let cgroups = Cgroups::own();
        let bytes = ByteSize(cgroups.room()?.saturating_sub(MARGIN));
        Some(Self { cgroups, bytes })
    }

    /// Starts a child whose allocations fail beyond the budget. Its stack comes on top, since it is
    /// mapped whole and barely used.
    pub fn spawn(&self, command: &mut Command, stack: usize) -> io::Result<Child> {
        // Otherwise the allocator maps a gigabyte at once, and the limit counts all of it.
        let mut child = command.env("MIMALLOC_ARENA_EAGER_COMMIT", "0").spawn()?;
        let inherited = getrlimit(Resource::Data).current.unwrap_or(u64::MAX);
        let most = Some(inherited.min(self.bytes.0 + stack as u64));
        let limit = Rlimit { current: most, maximum: most };
        // The child does nothing before it has read its input, so this comes in time.
        if let Err(error) = prlimit(Some(Pid::from_child(&child)), Resource::Data, limit) {
            child.kill()?;
            child.wait()?;
            return Err(error.into());
        }
        Ok(child)
    }

    /// Whether the child must end now, since the daemon or other checks have grown beside it. The
    /// margin widens with the child's size, so that of several the largest ends first.
    pub fn is_exhausted(&self, child: &Child) -> bool {
        let margin = MARGIN + resident_bytes(child).unwrap_or(0) / 8;
        self.cgroups.room().is_some_and(|room| room < margin)
    }
}

fn resident_bytes(child: &Child) -> Option<u64> {
    let sizes = fs::read_to_string(format!("/proc/{}/statm", child.id())).ok()?;
    let pages: u64 = sizes.split(' ').nth(1)?.parse().ok()?;
    Some(pages * rustix::param::page_size() as u64)
}
