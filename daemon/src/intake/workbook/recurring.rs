//! What was made of the bytes of a cell. A table has few different cells, so most need not be parsed again.

/// Past this, a sheet is not of that kind, and remembering would only take memory.
const MOST_BYTES: usize = 4 << 20;

pub struct Recurring<T> {
    known: foldhash::HashMap<Box<[u8]>, T>,
    bytes: usize,
}

impl<T> Default for Recurring<T> {
    fn default() -> Self {
        Self { known: Default::default(), bytes: 0 }
    }
}

impl<T> Recurring<T> {
    #[inline]
    pub fn get(&self, bytes: &[u8]) -> Option<&T> {
        self.known.get(bytes)
    }

    pub fn has_room(&self) -> bool {
        self.bytes < MOST_BYTES
    }

    pub fn insert(&mut self, bytes: &[u8], made: T) {
        if self.has_room() {
            self.bytes += bytes.len() + size_of::<T>();
            self.known.insert(bytes.into(), made);
        }
    }
}
