//! Finds a few columns that determine something of each row.
//!
//! Two rows that differ in it must differ in one of those columns. So the search picks columns that tell apart each such
//! pair that it knows, and tries them on the rows. That confirms them, or gives one more pair.

use foldhash::HashMap;

use super::data::Data;

/// Up to this many combinations, a key is a place in an array.
const DENSE: u64 = 1 << 16;

/// Some of the columns that may be chosen, by their places.
#[derive(Clone, Copy, Default, PartialEq)]
struct Mask([u64; 4]);

impl Mask {
    fn with(mut self, place: usize) -> Self {
        self.0[place / 64] |= 1 << (place % 64);
        self
    }

    fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    fn len(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    fn first(self) -> Option<usize> {
        let word = self.0.iter().position(|word| *word != 0)?;
        Some(64 * word + self.0[word].trailing_zeros() as usize)
    }
}

struct Candidate<'d> {
    column: usize,
    size: u64,
    cells: &'d [u32],
}

struct Search<'d, T> {
    /// Those with few values first.
    candidates: Vec<Candidate<'d>>,
    target: &'d [T],
    /// For each known pair, the columns in which it differs.
    pairs: Vec<Mask>,
    /// A better key must have fewer combinations.
    bound: u64,
    best: Option<Vec<usize>>,
    steps: u64,
}

/// For each number of columns up to `most`, the key with the fewest combinations, if it has fewer than the shorter ones.
/// `allowed` has each column with the number of its values.
pub fn determinants<T: PartialEq>(
    data: &Data,
    allowed: &[(usize, usize)],
    target: &[T],
    most: usize,
    steps: u64,
) -> Vec<Vec<usize>> {
    let candidate = |(column, size): &(usize, usize)| Candidate {
        column: *column,
        size: *size as u64,
        cells: data.cells(*column),
    };
    let mut candidates =
        Vec::from_iter(allowed.iter().filter(|(_, size)| *size > 1).map(candidate));
    candidates.sort_by_key(|own| (own.size, own.column));
    let mut search =
        Search { candidates, target, pairs: Vec::new(), bound: u64::MAX, best: None, steps };
    let mut found = Vec::new();
    for length in 0..=most {
        search.extend(&mut Vec::new(), 1, length, Mask::default());
        if let Some(best) = search.best.take() {
            let mut key = Vec::from_iter(best.iter().map(|place| search.candidates[*place].column));
            key.sort_unstable();
            found.push(key);
        }
    }
    found
}

impl<T: PartialEq> Search<'_, T> {
    /// Tries the keys that have `chosen`, at most `room` more columns, and none of `tried`.
    fn extend(&mut self, chosen: &mut Vec<usize>, combinations: u64, room: usize, mut tried: Mask) {
        if !self.spend(self.pairs.len() + 1) {
            return;
        }
        let mask = chosen.iter().fold(Mask::default(), |mask, place| mask.with(*place));
        let is_open = |pair: &Mask| pair.and(mask) == Mask::default();
        if !self.pairs.iter().any(is_open) && self.confirms(chosen, combinations) {
            self.bound = combinations;
            self.best = Some(chosen.clone());
            return;
        }
        // The last column must tell all open pairs apart, and any other the pair that leaves the least choice.
        let open = self.pairs.iter().copied().filter(is_open).map(|pair| pair.without(tried));
        let next = match room {
            0 => None,
            1 => open.reduce(Mask::and),
            _ => open.min_by_key(|pair| pair.len()),
        };
        while let Some(place) = next.unwrap_or_default().without(tried).first() {
            let more = combinations.saturating_mul(self.candidates[place].size);
            if more >= self.bound || self.steps == 0 {
                return;
            }
            chosen.push(place);
            self.extend(chosen, more, room - 1, tried);
            chosen.pop();
            tried = tried.with(place);
        }
    }

    fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_sub(steps as u64);
        self.steps > 0
    }

    /// If not, it notes the first two rows that agree in the key and differ in the target.
    fn confirms(&mut self, chosen: &[usize], combinations: u64) -> bool {
        let columns = Vec::from_iter(chosen.iter().map(|place| &self.candidates[*place]));
        let key = |row: usize| {
            columns.iter().fold(0u64, |key, own| {
                key.wrapping_mul(own.size).wrapping_add(own.cells[row].into())
            })
        };
        let mut dense = vec![
            u32::MAX;
            if combinations <= DENSE.min(8 * self.target.len() as u64) {
                combinations as usize
            } else {
                0
            }
        ];
        let mut sparse = HashMap::default();
        let conflict = (0..self.target.len()).find_map(|row| {
            let first = match dense.get_mut(key(row) as usize) {
                Some(first) => first,
                None => sparse.entry(key(row)).or_insert(u32::MAX),
            };
            *first = (*first).min(row as u32);
            (self.target[*first as usize] != self.target[row]).then_some((*first as usize, row))
        });
        let Some((one, other)) = conflict else { return true };
        let differing = self
            .candidates
            .iter()
            .enumerate()
            .filter(|(_, own)| own.cells[one] != own.cells[other]);
        self.pairs.push(differing.fold(Mask::default(), |mask, (place, _)| mask.with(place)));
        self.spend(other + self.candidates.len());
        false
    }
}
