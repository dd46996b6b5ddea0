//! Asks Linux whether any process has a file open for writing.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writers {
    /// And a new one must wait until the file is closed here.
    None,
    Some,
    /// Only the file's owner and holders of `CAP_LEASE` may ask.
    Unknown,
}

/// The C library does not name it for every architecture, though its number is the same on all.
const F_SETSIG: libc::c_int = 10;

/// A read lease is granted exactly when nobody has the file open for writing.
#[expect(unsafe_code, reason = "no safe wrapper offers leases")]
pub fn writers(file: impl AsFd) -> Writers {
    let descriptor = file.as_fd().as_raw_fd();
    // A writer that arrives is announced by SIGIO, which would kill the daemon. SIGURG is ignored.
    // SAFETY: the descriptor is open for as long as `file` lives, and both calls take only integers.
    let is_granted = unsafe {
        libc::fcntl(descriptor, F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_RDLCK) == 0
    };
    match io::Error::last_os_error().kind() {
        _ if is_granted => Writers::None,
        io::ErrorKind::WouldBlock => Writers::Some,
        _ => Writers::Unknown,
    }
}

/// Whether another machine could be writing: NFS, SMB, Ceph, 9P, AFS, Lustre, GFS2, OCFS2 or FUSE.
pub fn is_shared(folder: impl AsFd) -> bool {
    const MAGIC: [u32; 11] = [
        0x6969,
        0x517b,
        0xfe53_4d42,
        0xff53_4d42,
        0x00c3_6400,
        0x0102_1997,
        0x5346_414f,
        0x0bd0_0bd0,
        0x0116_1970,
        0x7461_636f,
        0x6573_5546,
    ];
    rustix::fs::fstatfs(folder).is_ok_and(|system| MAGIC.contains(&(system.f_type as u32)))
}
