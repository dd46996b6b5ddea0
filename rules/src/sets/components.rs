//! Which items some scopes tie together, by union-find.

const FREE: u32 = u32::MAX;

/// It keeps its arrays from one search to the next, so a search costs what its items do.
pub struct Components {
    /// By item: its parent, or `FREE` while no scope has it.
    parents: Vec<u32>,
    /// By item: the number of its component, or `FREE`.
    numbers: Vec<u32>,
}

impl Components {
    /// For items below this number.
    pub fn new(items: usize) -> Self {
        Self { parents: vec![FREE; items], numbers: vec![FREE; items] }
    }

    /// Returns how many components there are. They are numbered in the order of their first items.
    #[inline]
    pub fn find<S: Iterator<Item = usize>>(
        &mut self,
        items: impl Iterator<Item = usize> + Clone,
        scopes: impl Iterator<Item = S>,
    ) -> usize {
        for item in items.clone() {
            self.parents[item] = FREE;
            self.numbers[item] = FREE;
        }
        for mut scope in scopes {
            let Some(first) = scope.next() else { continue };
            let first = self.root(first);
            for other in scope {
                let other = self.root(other);
                self.parents[other] = first as u32;
            }
        }
        let mut count = 0;
        for item in items {
            if self.parents[item] == FREE {
                continue;
            }
            let root = self.root(item);
            if self.numbers[root] == FREE {
                self.numbers[root] = count;
                count += 1;
            }
            self.numbers[item] = self.numbers[root];
        }
        count as usize
    }

    /// `None` for an item that is in no scope.
    #[inline]
    pub fn of(&self, item: usize) -> Option<usize> {
        (self.numbers[item] != FREE).then_some(self.numbers[item] as usize)
    }

    #[inline]
    fn root(&mut self, mut item: usize) -> usize {
        if self.parents[item] == FREE {
            self.parents[item] = item as u32;
        }
        while self.parents[item] as usize != item {
            self.parents[item] = self.parents[self.parents[item] as usize];
            item = self.parents[item] as usize;
        }
        item
    }
}
