//! Short keys for what has been solved.
//!
//! A key is the sum of 128-bit hashes of the domains and the live constraints, so it follows a change in the time
//! of that change. The seed is random, so no input can be made to collide, and chance is far below that of a fault
//! of the hardware.

use std::hash::{Hash, Hasher};
use std::num::Wrapping;
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_128_with_seed;

pub type Key = Wrapping<u128>;

pub const NO_KEY: Key = Wrapping(0);

static SEED: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));

/// It keeps its buffer from one key to the next.
#[derive(Default)]
pub struct KeyMaker(Vec<u8>);

impl KeyMaker {
    /// It is odd, so that products of keys lose no bits.
    #[inline]
    pub fn key(&mut self, content: impl Hash) -> Key {
        self.0.clear();
        content.hash(self);
        Wrapping(xxh3_128_with_seed(&self.0, *SEED) | 1)
    }
}

impl Hasher for KeyMaker {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_128_with_seed(&self.0, *SEED) as u64
    }
}
