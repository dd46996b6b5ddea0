//! Turns a condition on yes/no attributes into clauses, by multiplying out.

use super::condition::Condition;
use crate::model::{Term, Terms};
use crate::{Budget, Kb, TooIntricate};

/// Clauses that are no more than this are searched for those that make others needless.
const MOST_COMPARED: usize = 512;

/// Each lists terms that must not all hold, by rising attribute. An empty one forbids everything.
type Clauses = Vec<Terms>;

/// It would take more clauses than it is worth, or more work than the budget has.
pub struct TooMany;

impl From<TooIntricate> for TooMany {
    fn from(_: TooIntricate) -> Self {
        Self
    }
}

pub struct Multiplier<'a> {
    pub kb: &'a Kb,
    pub budget: &'a mut Budget,
    pub most: usize,
}

/// How many simple tests a condition has, if all are of attributes with two values.
pub fn flag_count(kb: &Kb, condition: &Condition) -> Option<usize> {
    match condition {
        Condition::Among(id, _) => Some(kb.attribute(*id))
            .filter(|own| own.domain().len() <= 2 && !own.is_grid())
            .map(|_| 1),
        Condition::Same(_) | Condition::Compare(_) | Condition::AtMost(..) => None,
        _ => condition.parts().iter().map(|part| flag_count(kb, part)).sum(),
    }
}

/// The term that holds where a simple test has an outcome.
pub fn term(kb: &Kb, condition: &Condition, holds: bool) -> Option<Term> {
    match condition {
        Condition::Not(inner) => term(kb, inner, !holds),
        Condition::Among(id, set) => {
            let domain = kb.attribute(*id).domain();
            Some(Term::new(
                *id,
                if holds { domain.intersection(set) } else { domain.difference(set) },
            ))
        }
        _ => None,
    }
}

impl Multiplier<'_> {
    fn of(&mut self, condition: &Condition, holds: bool) -> Result<Clauses, TooMany> {
        match (condition, holds) {
            (Condition::Not(inner), _) => self.of(inner, !holds),
            (Condition::All(parts), true) | (Condition::Any(parts), false) => {
                let mut clauses = Vec::with_capacity(parts.len());
                for part in parts {
                    clauses.extend(self.of(part, holds)?);
                }
                Ok(clauses)
            }
            (Condition::All(parts), false) | (Condition::Any(parts), true) => {
                self.any(parts.iter().map(|part| (part, holds)))
            }
            (Condition::Iff(parts), _) => {
                self.branches(&parts[0], [(&parts[1], holds), (&parts[1], !holds)])
            }
            (Condition::If(parts), _) => {
                self.branches(&parts[0], [(&parts[1], holds), (&parts[2], holds)])
            }
            _ => self.any([(condition, holds)].into_iter()),
        }
    }

    fn branches(
        &mut self,
        test: &Condition,
        [then, otherwise]: [(&Condition, bool); 2],
    ) -> Result<Clauses, TooMany> {
        let mut clauses = self.any([(test, false), then].into_iter())?;
        clauses.extend(self.any([(test, true), otherwise].into_iter())?);
        Ok(clauses)
    }

    /// One of some conditions must have its outcome. [`flag_count`] must take them all.
    pub fn any<'c>(
        &mut self,
        parts: impl Iterator<Item = (&'c Condition, bool)> + Clone,
    ) -> Result<Clauses, TooMany> {
        // 1. The simple tests make one clause. They go first, since they cancel many of the others.
        let kb = self.kb;
        let simple: Terms =
            parts.clone().filter_map(|(part, holds)| term(kb, part, !holds)).collect();
        self.budget.spend(8 * (1 + simple.len()))?;
        let mut clauses = Vec::from_iter(self.tidied(simple));

        // 2. Each clause so far goes with each clause of the next part.
        for (part, holds) in parts.filter(|(part, holds)| term(kb, part, *holds).is_none()) {
            if clauses.is_empty() {
                break;
            }
            let others = self.of(part, holds)?;
            let mut product = Vec::new();
            for clause in &clauses {
                self.budget.spend(others.iter().map(|other| clause.len() + other.len()).sum())?;
                product.extend(others.iter().filter_map(|other| joined(clause, other)));
                if product.len() > 4 * self.most {
                    return Err(TooMany);
                }
            }
            clauses = self.without_needless(product)?;
            if clauses.len() > self.most {
                return Err(TooMany);
            }
        }
        Ok(clauses)
    }

    /// With one term for each attribute, and none that always holds. `None` if they never all hold.
    fn tidied(&self, mut terms: Terms) -> Option<Terms> {
        terms.sort_by_key(|term| term.attribute);
        Term::intersect_neighbours(&mut terms);
        let can_hold = terms.iter().all(|term| !term.values.is_empty());
        terms.retain(|term| term.values != *self.kb.attribute(term.attribute).domain());
        can_hold.then_some(terms)
    }

    /// A clause is needless beside one that has only some of its terms.
    fn without_needless(&mut self, mut clauses: Clauses) -> Result<Clauses, TooIntricate> {
        if !(2..=MOST_COMPARED).contains(&clauses.len()) {
            return Ok(clauses);
        }
        clauses.sort_by_key(Terms::len);
        let mut kept: Clauses = Vec::new();
        for clause in clauses {
            self.budget.spend(kept.len())?;
            let has = |term: &Term| {
                clause
                    .binary_search_by_key(&term.attribute, |own| own.attribute)
                    .is_ok_and(|place| clause[place] == *term)
            };
            if !kept.iter().any(|shorter| shorter.iter().all(has)) {
                kept.push(clause);
            }
        }
        Ok(kept)
    }
}

/// The terms of both, unless they never all hold. Each term has one of two values.
fn joined(clause: &Terms, other: &Terms) -> Option<Terms> {
    let place = |term: &Term| clause.binary_search_by_key(&term.attribute, |own| own.attribute);
    if other.iter().any(|term| place(term).is_ok_and(|place| clause[place] != *term)) {
        return None;
    }
    let mut both = Terms::with_capacity(clause.len() + other.len());
    both.extend(clause.iter().chain(other.iter().filter(|term| place(term).is_err())).cloned());
    both.sort_by_key(|term| term.attribute);
    Some(both)
}
