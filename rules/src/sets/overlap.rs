//! What some rules leave of a region: whether anything, how many rows, and which.
//!
//! All three decide one column at a time, for whole classes of values, and never list a row. The
//! problem is hard at worst, so they spend from a budget. No result, and no number of steps, depends
//! on how the values are numbered.

use foldhash::HashMap;

use num_bigint::BigUint;
use smallvec::SmallVec;

use super::{Components, Partition, Rule, ValueSet, filter};
use crate::interrupt;

/// Groups of more rules than this seldom recur, so their counts are not kept.
const MOST_REMEMBERED: usize = 128;

/// The steps that may still be taken. A step is a look at one set of one rule.
#[derive(Clone, Debug)]
pub struct Budget(u64);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("its rows overlap in too many ways to be counted")]
pub struct TooIntricate;

impl Budget {
    pub fn new(steps: u64) -> Self {
        Self(steps)
    }

    /// Runs work on what has been accepted before, which no budget may refuse.
    pub fn unlimited<T>(work: impl FnOnce(&mut Self) -> Result<T, TooIntricate>) -> T {
        work(&mut Self(u64::MAX)).expect("no work takes that many steps")
    }

    pub(crate) fn grant(&mut self, steps: u64) {
        self.0 = self.0.saturating_add(steps);
    }

    pub(crate) fn is_unlimited(&self) -> bool {
        self.0 > u64::MAX / 2
    }

    pub(crate) fn left(&self) -> u64 {
        self.0
    }

    pub(crate) fn spend(&mut self, steps: usize) -> Result<(), TooIntricate> {
        interrupt::point();
        let left = self.0.checked_sub(steps as u64);
        self.0 = left.unwrap_or(0);
        left.map(drop).ok_or(TooIntricate)
    }
}

/// Whether the rules together allow every row of the region.
pub fn covers(rules: &[&Rule], region: &Rule, budget: &mut Budget) -> Result<bool, TooIntricate> {
    Ok(count(region, rules, Goal::Any, budget)? == BigUint::ZERO)
}

/// How many rows of the region none of the rules allows.
pub fn count_outside(
    region: &Rule,
    rules: &[&Rule],
    budget: &mut Budget,
) -> Result<BigUint, TooIntricate> {
    count(region, rules, Goal::Count, budget)
}

/// Those rows as disjoint rules, unless that takes more than `most`.
pub fn outside(
    region: &Rule,
    rules: &[&Rule],
    most: usize,
    budget: &mut Budget,
) -> Result<Option<Vec<Rule>>, TooIntricate> {
    // Joining may bring the pieces down again.
    let room = most.saturating_mul(4);
    let pieces = first_outside(region, rules, room, budget)?;
    Ok((pieces.len() <= room)
        .then(|| filter::conjunctive(pieces))
        .filter(|pieces| pieces.len() <= most))
}

/// The same, however many they are.
pub fn pieces_outside(
    region: &Rule,
    rules: &[&Rule],
    budget: &mut Budget,
) -> Result<Vec<Rule>, TooIntricate> {
    Ok(filter::conjunctive(first_outside(region, rules, usize::MAX, budget)?))
}

/// Disjoint rules of those rows. It stops once it has more than `most`.
pub fn first_outside(
    region: &Rule,
    rules: &[&Rule],
    most: usize,
    budget: &mut Budget,
) -> Result<Vec<Rule>, TooIntricate> {
    let mut pieces = Vec::new();
    if let Some(terms) = terms(region, rules) {
        let mut remainder = Remainder::new(region, rules, Goal::Any, budget);
        remainder.list(&terms, &mut region.to_vec(), &mut pieces, most)?;
    }
    Ok(pieces)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Count,
    /// Only whether the count is zero.
    Any,
}

pub type Columns = SmallVec<[u16; 12]>;

/// A rule that meets what is left of the region, with the undecided columns that it restricts.
#[derive(Clone)]
pub struct Term {
    pub rule: u32,
    columns: Columns,
}

/// `None` if one rule allows the whole region.
pub fn terms(region: &Rule, rules: &[&Rule]) -> Option<Vec<Term>> {
    let term = |(place, rule): (u32, &&Rule)| {
        let restricted = (0..region.len()).filter(|c| !region[*c].is_subset(&rule[*c]));
        let columns: Columns = restricted.map(|column| column as u16).collect();
        (!columns.is_empty()).then_some(Term { rule: place, columns })
    };
    (0..).zip(rules).filter(|(_, rule)| rule.meets(region)).map(term).collect()
}

fn count(
    region: &Rule,
    rules: &[&Rule],
    goal: Goal,
    budget: &mut Budget,
) -> Result<BigUint, TooIntricate> {
    budget.spend(rules.len() * region.len())?;
    match terms(region, rules) {
        None => Ok(BigUint::ZERO),
        Some(terms) if terms.is_empty() => Ok(region.size()),
        Some(terms) => {
            let columns: Columns = (0..region.len() as u16).collect();
            Remainder::new(region, rules, goal, budget).split(terms, &columns)
        }
    }
}

/// Terms that share columns with each other, and with no others.
#[derive(Clone, Default)]
pub struct Group {
    pub terms: Vec<Term>,
    pub columns: Columns,
}

pub struct Remainder<'a> {
    region: &'a Rule,
    rules: &'a [&'a Rule],
    goal: Goal,
    pub budget: &'a mut Budget,
    components: Components,
    /// By the rules and the columns of a group.
    counts: HashMap<(Vec<u32>, Columns), BigUint>,
}

impl<'a> Remainder<'a> {
    pub fn new(
        region: &'a Rule,
        rules: &'a [&'a Rule],
        goal: Goal,
        budget: &'a mut Budget,
    ) -> Self {
        let components = Components::new(region.len());
        Self { region, rules, goal, budget, components, counts: HashMap::default() }
    }

    /// The columns that no term restricts, and the groups of the others.
    pub fn groups(&mut self, terms: Vec<Term>, columns: &[u16]) -> (Columns, Vec<Group>) {
        let scopes =
            terms.iter().map(|term| term.columns.iter().map(|column| usize::from(*column)));
        let count = self.components.find(columns.iter().map(|column| usize::from(*column)), scopes);
        let mut groups = vec![Group::default(); count];
        let mut free = Columns::new();
        for column in columns {
            match self.components.of(usize::from(*column)) {
                Some(group) => groups[group].columns.push(*column),
                None => free.push(*column),
            }
        }
        for term in terms {
            let group = self.components.of(term.columns[0].into()).expect("it is in a scope");
            groups[group].terms.push(term);
        }
        (free, groups)
    }

    /// The combinations of `columns` that no term allows.
    fn split(&mut self, terms: Vec<Term>, columns: &[u16]) -> Result<BigUint, TooIntricate> {
        // Terms that share no column are avoided independently, so their counts multiply.
        let (free, groups) = self.groups(terms, columns);
        let mut product: BigUint =
            free.iter().map(|column| self.region[usize::from(*column)].len()).product();
        for Group { terms, columns } in groups {
            product *= self.count_group(&terms, columns)?;
            if product == BigUint::ZERO {
                break;
            }
        }
        Ok(product)
    }

    fn count_group(
        &mut self,
        terms: &[Term],
        mut columns: Columns,
    ) -> Result<BigUint, TooIntricate> {
        self.budget.spend(16 + terms.len() * columns.len())?;
        // Terms that are too small together leave something, wherever they lie.
        if self.goal == Goal::Any
            && terms.iter().map(|term| self.share(term)).sum::<f64>() < 0.999_999
        {
            return Ok(1u8.into());
        }
        if let [only] = terms {
            let sets = columns.iter().map(|c| (&self.region[usize::from(*c)], self.set(only, *c)));
            let all: BigUint = sets.clone().map(|(own, _)| own.len()).product();
            return Ok(all - sets.map(|(own, set)| own.count_in(set)).product::<BigUint>());
        }
        let rules = || terms.iter().map(|term| term.rule).collect();
        let key = (terms.len() <= MOST_REMEMBERED).then(|| (rules(), columns.clone()));
        if let Some(count) = key.as_ref().and_then(|key| self.counts.get(key)) {
            return Ok(count.clone());
        }

        let column = self.decisive(terms);
        columns.retain(|other| *other != column);
        let mut total = BigUint::ZERO;
        for (values, places) in self.classes(terms, column)? {
            if let Some(rest) = self.decided(terms, column, &places)? {
                total += self.split(rest, &columns)? * values.len();
            }
            if self.goal == Goal::Any && total > BigUint::ZERO {
                break;
            }
        }
        self.counts.extend(key.map(|key| (key, total.clone())));
        Ok(total)
    }

    /// Adds the pieces of `region` that no term allows. Returns false once there are over `most`.
    fn list(
        &mut self,
        terms: &[Term],
        region: &mut [ValueSet],
        pieces: &mut Vec<Rule>,
        most: usize,
    ) -> Result<bool, TooIntricate> {
        if terms.is_empty() {
            self.budget.spend(4 * region.len())?;
            pieces.push(region.iter().cloned().collect());
            return Ok(pieces.len() <= most);
        }
        let column = self.decisive(terms);
        for (values, places) in self.classes(terms, column)? {
            let Some(rest) = self.decided(terms, column, &places)? else { continue };
            region[usize::from(column)] = values;
            if !self.list(&rest, region, pieces, most)? {
                return Ok(false);
            }
        }
        region[usize::from(column)] = self.region[usize::from(column)].clone();
        Ok(true)
    }

    /// The column in most terms, where a term counts double for each column fewer that it has.
    pub fn decisive(&self, terms: &[Term]) -> u16 {
        let mut scores: SmallVec<[f64; 32]> = smallvec::smallvec![0.0; self.region.len()];
        for term in terms {
            let weight = 0.5f64.powi(term.columns.len() as i32);
            term.columns.iter().for_each(|column| scores[usize::from(*column)] += weight);
        }
        let best = (0..scores.len()).rev().max_by(|a, b| scores[*a].total_cmp(&scores[*b]));
        best.expect("a rule has a column") as u16
    }

    /// The region's values in a column, by the places of the terms that restrict it and allow them.
    /// The class that fewest allow comes first, since it is the likeliest to be left.
    pub fn classes(
        &mut self,
        terms: &[Term],
        column: u16,
    ) -> Result<Vec<(ValueSet, Vec<u32>)>, TooIntricate> {
        let none = ValueSet::EMPTY;
        let set = |term: &Term| {
            if term.columns.contains(&column) { self.set(term, column) } else { &none }
        };
        let Partition { mut classes, steps } =
            Partition::of(&self.region[usize::from(column)], terms.iter().map(set));
        classes.sort_unstable_by(|(_, a), (_, b)| (a.len(), a).cmp(&(b.len(), b)));
        // The terms that say nothing of the column go with every class.
        let indifferent = (0..).zip(terms).filter(|(_, term)| !term.columns.contains(&column));
        let indifferent: Vec<u32> = indifferent.map(|(place, _)| place).collect();
        self.budget.spend(steps / 4 + classes.len() * indifferent.len())?;
        for (_, places) in &mut classes {
            places.extend_from_slice(&indifferent);
            places.sort();
        }
        Ok(classes)
    }

    /// The terms at these places once a column is decided. `None` if one of them then always holds.
    pub fn decided(
        &mut self,
        terms: &[Term],
        column: u16,
        places: &[u32],
    ) -> Result<Option<Vec<Term>>, TooIntricate> {
        self.budget.spend(4 + 4 * places.len())?;
        let rest = |place: &u32| {
            let mut term = terms[*place as usize].clone();
            term.columns.retain(|other| *other != column);
            (!term.columns.is_empty()).then_some(term)
        };
        Ok(places.iter().map(rest).collect())
    }

    fn set(&self, term: &Term, column: u16) -> &'a ValueSet {
        &self.rules[term.rule as usize][usize::from(column)]
    }

    /// The share of what is left of the region that a term allows.
    fn share(&self, term: &Term) -> f64 {
        let share = |column: &u16| {
            let own = &self.region[usize::from(*column)];
            own.count_in(self.set(term, *column)) as f64 / own.len() as f64
        };
        term.columns.iter().map(share).product()
    }
}
