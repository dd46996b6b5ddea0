//! Finds the rules that meet a rule or a row, without trying each.

use foldhash::HashMap;

use super::{Rule, ValueId, ValueSet};

/// A set of more values than this narrows a search too little to be worth its look-ups.
const MOST_VALUES: usize = 64;
/// Up to this many rules, or searches, trying each rule is quicker than an index.
const FEW: usize = 32;

/// Which rules have each value in one column.
#[derive(Debug)]
enum Postings {
    /// For a column with few values: a bit for each rule.
    Bits(HashMap<ValueId, Vec<u64>>),
    /// For one with many: the places of the rules.
    Places(HashMap<ValueId, Vec<u32>>),
}

#[derive(Debug)]
struct ColumnIndex {
    column: usize,
    /// On a grid, it knows only in which of a few hundred stretches a value lies. The sets below are of those.
    shift: Option<u32>,
    listed: ValueSet,
    /// The rules that have most of the listed values, and so count as having all.
    wide: Vec<u32>,
    wide_bits: Vec<u64>,
    postings: Postings,
}

#[derive(Debug)]
pub struct RuleIndex {
    /// Those with the most values first.
    columns: Vec<ColumnIndex>,
    words: usize,
}

impl RuleIndex {
    pub fn of(rules: &[Rule]) -> Self {
        let words = rules.len().div_ceil(64);
        let width = rules.first().map_or(0, |rule| rule.len());
        let mut columns: Vec<_> =
            (0..width).map(|column| ColumnIndex::of(rules, column, words)).collect();
        columns.retain(|column| column.wide.len() < rules.len());
        columns.sort_by_key(|column| std::cmp::Reverse(column.listed.len()));
        Self { columns, words }
    }

    /// The rising places of some rules, among which are all that meet the region.
    fn candidates(&self, region: &[ValueSet], rules: usize) -> Vec<u32> {
        let coarsened: smallvec::SmallVec<[ValueSet; 24]>;
        let mut region = region;
        if self.columns.iter().any(|own| own.shift.is_some()) {
            let shift = |column| {
                self.columns.iter().find(|own| own.column == column).and_then(|own| own.shift)
            };
            coarsened = region
                .iter()
                .enumerate()
                .map(|(column, set)| stretches(set, shift(column)))
                .collect();
            region = &coarsened;
        }
        let telling = || {
            let is_telling = |own: &&ColumnIndex| {
                region[own.column].len() <= MOST_VALUES
                    && !own.listed.is_subset(&region[own.column])
            };
            self.columns.iter().filter(is_telling)
        };
        // A column with many values usually leaves a handful of rules by itself.
        for own in telling() {
            if let Postings::Places(places) = &own.postings {
                let lists = region[own.column].iter().filter_map(|value| places.get(&value));
                if lists.clone().map(Vec::len).sum::<usize>() + own.wide.len()
                    <= 4 * self.words + FEW
                {
                    let mut found: Vec<u32> = lists.flatten().chain(&own.wide).copied().collect();
                    found.sort_unstable();
                    found.dedup();
                    return found;
                }
            }
        }
        // Otherwise each column strikes out the rules that miss it, 64 at a time.
        let mut alive: Vec<(usize, u64)> = (0..self.words).map(|word| (word, u64::MAX)).collect();
        for own in telling() {
            if let Postings::Bits(bits) = &own.postings {
                let sets: smallvec::SmallVec<[_; 8]> =
                    region[own.column].iter().filter_map(|value| bits.get(&value)).collect();
                alive.retain_mut(|(word, alive)| {
                    *alive &= sets.iter().fold(own.wide_bits[*word], |any, set| any | set[*word]);
                    *alive != 0
                });
            }
        }
        let mut found = Vec::new();
        for (word, mut bits) in alive {
            while bits != 0 {
                found.push(64 * word as u32 + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
        found.retain(|place| (*place as usize) < rules);
        found
    }

    /// Give it the rules that it was made of.
    pub fn allows(&self, rules: &[Rule], row: &[ValueId]) -> bool {
        let region: smallvec::SmallVec<[_; 24]> = row.iter().copied().map(ValueSet::one).collect();
        self.candidates(&region, rules.len()).iter().any(|place| rules[*place as usize].allows(row))
    }
}

impl ColumnIndex {
    fn of(rules: &[Rule], column: usize, words: usize) -> Self {
        let listed = ValueSet::union_of(rules.iter().map(|rule| &rule[column]));
        let extent = listed.first().zip(listed.last()).filter(|_| listed.is_on_grid());
        let shift = extent.map(|(first, last)| (last.0 - first.0 + 1).ilog2().saturating_sub(7));
        let listed = stretches(&listed, shift);
        let coarse: Vec<ValueSet> =
            rules.iter().map(|rule| stretches(&rule[column], shift)).collect();
        let is_wide = |set: &ValueSet| {
            set.len() == listed.len() || set.len() > MOST_VALUES.max(listed.len() / 2)
        };
        let sets = || (0..).zip(&coarse);
        let wide: Vec<u32> =
            sets().filter(|(_, set)| is_wide(set)).map(|(place, _)| place).collect();
        let narrow = || sets().filter(|(_, set)| !is_wide(set));
        let entries =
            || narrow().flat_map(|(place, set)| set.iter().map(move |value| (value, place)));
        let set_bit =
            |bits: &mut Vec<u64>, place: u32| bits[place as usize / 64] |= 1 << (place % 64);

        let entry_count: usize = narrow().map(|(_, set)| set.len()).sum();
        let postings = if listed.len() * words <= 2 * entry_count {
            let mut bits = HashMap::default();
            entries().for_each(|(value, place)| {
                set_bit(bits.entry(value).or_insert_with(|| vec![0; words]), place)
            });
            Postings::Bits(bits)
        } else {
            let mut places: HashMap<_, Vec<u32>> = HashMap::default();
            entries().for_each(|(value, place)| places.entry(value).or_default().push(place));
            Postings::Places(places)
        };
        let mut wide_bits = vec![0; words];
        wide.iter().for_each(|place| set_bit(&mut wide_bits, *place));
        Self { column, shift, listed, wide, wide_bits, postings }
    }
}

fn stretches(set: &ValueSet, shift: Option<u32>) -> ValueSet {
    match shift {
        Some(shift) => {
            set.ranges().map(|range| range.start() >> shift..=range.end() >> shift).collect()
        }
        None => set.clone(),
    }
}

/// Some rules, with an index if there will be enough searches to pay for it.
pub struct Finder<'r> {
    rules: &'r [Rule],
    index: Option<RuleIndex>,
}

impl<'r> Finder<'r> {
    pub fn new(rules: &'r [Rule], searches: usize) -> Self {
        Self { rules, index: (searches > FEW && rules.len() > FEW).then(|| RuleIndex::of(rules)) }
    }

    /// The rising places of the rules that meet the region.
    pub fn places(&self, region: &Rule) -> Vec<u32> {
        let meets = |place: &u32| self.rules[*place as usize].meets(region);
        match &self.index {
            Some(index) => {
                index.candidates(region, self.rules.len()).into_iter().filter(meets).collect()
            }
            None => (0..self.rules.len() as u32).filter(meets).collect(),
        }
    }

    pub fn meeting(&self, region: &Rule) -> Vec<&'r Rule> {
        self.meeting_before(region, self.rules.len())
    }

    /// Only among the first so many.
    pub fn meeting_before(&self, region: &Rule, end: usize) -> Vec<&'r Rule> {
        let places = self.places(region).into_iter().take_while(|place| (*place as usize) < end);
        places.map(|place| &self.rules[place as usize]).collect()
    }

    pub fn allows(&self, row: &[ValueId]) -> bool {
        match &self.index {
            Some(index) => index.allows(self.rules, row),
            None => self.rules.iter().any(|rule| rule.allows(row)),
        }
    }
}
