//! Lowers a condition to rules.
//!
//! It is first cut into pieces that must all hold. Each piece then becomes the rules for where it holds, or those
//! for where it does not, whichever are fewer. One on yes/no attributes becomes clauses, and a count a quota.

use super::clauses::{Multiplier, flag_count, term};
use super::condition::Condition;
use crate::model::sieve::places;
use crate::model::{Piece, Term, Terms};
use crate::sets::Finder;
use crate::{AttributeId, Budget, Kb, Quota, Rule, TooIntricate, ValueSet, filter};

/// One rule takes about as long to make as so many looks at each of its sets.
const STEPS_PER_SET: usize = 8;
/// A piece that may take more rules than this is refused before any is made.
const MOST_RULES: f64 = 1e9;

/// A piece becomes clauses if those are at most so many, and so many more for each of its tests.
const FEW_CLAUSES: usize = 64;
const CLAUSES_PER_TEST: usize = 16;

/// A condition, and whether it is to hold.
type Literal<'c> = (&'c Condition, bool);
/// At least one of them must be so.
type Clause<'c> = Vec<Literal<'c>>;

pub struct Lowering<'a> {
    pub kb: &'a Kb,
    pub budget: &'a mut Budget,
}

impl Lowering<'_> {
    /// Together they allow exactly what the condition does.
    pub fn pieces(&mut self, condition: &Condition) -> Result<Vec<Piece>, TooIntricate> {
        let mut pieces = Vec::new();
        for clause in self.clauses((condition, true))? {
            if let Some(clauses) = self.multiplied_out(&clause) {
                pieces.extend(clauses.into_iter().map(|terms| Piece::Quota(Quota::clause(terms))));
            } else if let Some(quota) = self.quota(&clause) {
                pieces.push(Piece::Quota(quota));
            } else {
                let (scope, rules, forbids) = self.rules(&clause, true)?;
                pieces.push(Piece::of_rules(self.kb, scope, rules, forbids));
            }
        }
        pieces.shrink_to_fit();
        Ok(pieces)
    }

    /// Its attributes, and rules over them that say where it holds.
    pub fn holding(
        &mut self,
        condition: &Condition,
    ) -> Result<(Vec<AttributeId>, Vec<Rule>), TooIntricate> {
        self.rules(&[(condition, true)], false).map(|(scope, rules, _)| (scope, rules))
    }

    fn multiplied_out(&mut self, clause: &[Literal]) -> Option<Vec<Terms>> {
        let tests: usize = clause
            .iter()
            .map(|(condition, _)| flag_count(self.kb, condition))
            .sum::<Option<_>>()?;
        let mut multiplier = Multiplier {
            kb: self.kb,
            budget: self.budget,
            most: FEW_CLAUSES + CLAUSES_PER_TEST * tests,
        };
        multiplier
            .any(clause.iter().copied())
            .ok()
            .filter(|clauses| !clauses.iter().any(Terms::is_empty))
    }

    /// For one count of simple tests beside other simple tests, all of different attributes.
    fn quota(&self, clause: &[Literal]) -> Option<Quota> {
        let (counts, guards): (Vec<&Literal>, Vec<&Literal>) =
            clause.iter().partition(|(condition, _)| matches!(condition, Condition::AtMost(..)));
        let [(Condition::AtMost(parts, most), holds)] = counts[..] else { return None };
        // More than so many hold if fewer than the rest fail.
        let most = if *holds { *most } else { parts.len() - most - 1 };
        // While any other test passes, that leaves room for the whole count.
        let weight = parts.len() - most;
        let counted = parts.iter().map(|part| term(self.kb, part, *holds));
        let guards = guards.iter().map(|(guard, holds)| {
            Some(Term { weight: weight as u32, ..term(self.kb, guard, !holds)? })
        });
        let most =
            i32::try_from(most + weight * guards.len() + weight).ok()? as u32 - weight as u32;
        let terms: Terms = counted.chain(guards).collect::<Option<_>>()?;
        let attributes = foldhash::HashSet::from_iter(terms.iter().map(|term| term.attribute));
        let can_hold = terms.iter().all(|term| !term.values.is_empty());
        (can_hold && attributes.len() == terms.len()).then(|| Quota::new(terms, most))
    }

    fn clauses<'c>(
        &mut self,
        (condition, holds): Literal<'c>,
    ) -> Result<Vec<Clause<'c>>, TooIntricate> {
        self.budget.spend(STEPS_PER_SET)?;
        let either = |parts: &'c [Condition]| parts.iter().map(|part| (part, holds)).collect();
        let conjuncts: Vec<Clause> = match (condition, holds) {
            (Condition::Not(inner), _) => return self.clauses((inner, !holds)),
            (Condition::All(parts), true) | (Condition::Any(parts), false) => {
                parts.iter().map(|part| vec![(part, holds)]).collect()
            }
            (Condition::All(parts), false) | (Condition::Any(parts), true) => vec![either(parts)],
            (Condition::Iff(parts), _) => vec![
                vec![(&parts[0], false), (&parts[1], holds)],
                vec![(&parts[0], true), (&parts[1], !holds)],
            ],
            (Condition::If(parts), _) => vec![
                vec![(&parts[0], false), (&parts[1], holds)],
                vec![(&parts[0], true), (&parts[2], holds)],
            ],
            _ => return Ok(vec![vec![(condition, holds)]]),
        };
        let mut clauses = Vec::new();
        for mut clause in conjuncts {
            // `a or (b and c)` is `a or b` and `a or c`. Doing so for one part alone keeps the pieces few.
            let Some(last) = clause.pop() else { continue };
            for own in self.clauses(last)? {
                self.budget.spend(STEPS_PER_SET * (clause.len() + own.len()))?;
                clauses.push([clause.as_slice(), &own].concat());
            }
        }
        Ok(clauses)
    }

    /// Its attributes, rules over them, and whether those say where it does not hold.
    fn rules(
        &mut self,
        clause: &[Literal],
        may_forbid: bool,
    ) -> Result<(Vec<AttributeId>, Vec<Rule>, bool), TooIntricate> {
        let mut scope = Vec::new();
        clause.iter().for_each(|(condition, _)| condition.gather_scope(&mut scope));
        self.budget.spend(STEPS_PER_SET * scope.len())?;
        scope.sort_by_key(|id| self.kb.attribute(*id).name());
        scope.dedup();
        let sizes = clause.iter().map(|(condition, holds)| {
            let sizes = self.sizes(condition);
            [sizes[usize::from(!holds)], sizes[usize::from(*holds)]]
        });
        let [failing, holding] = any_of(sizes);
        let forbids = may_forbid && failing <= holding;
        if failing.min(holding) > MOST_RULES {
            return Err(TooIntricate);
        }
        let whole: Rule = scope.iter().map(|id| self.kb.attribute(*id).domain().clone()).collect();
        let mut boxes = Boxes { kb: self.kb, scope: &scope, whole, budget: self.budget };
        let literals = clause.iter().map(|(condition, holds)| (*condition, *holds != forbids));
        let rules = if forbids { boxes.all(literals)? } else { boxes.any(literals)? };
        Ok((scope, rules, forbids))
    }

    /// About how many rules say where a condition fails, and how many where it holds.
    fn sizes(&self, condition: &Condition) -> [f64; 2] {
        let turned = |[failing, holding]: [f64; 2]| [holding, failing];
        match condition {
            Condition::Among(..) => [1.0; 2],
            Condition::Same([id, _]) => [self.kb.attribute(*id).domain().len() as f64; 2],
            Condition::Compare(comparison) => [comparison.size(self.kb); 2],
            Condition::Not(inner) => turned(self.sizes(inner)),
            Condition::AtMost(parts, most) => {
                let subsets = |size: usize| {
                    (0..size)
                        .map(|taken| (parts.len() - taken) as f64 / (size - taken) as f64)
                        .product()
                };
                [subsets(most + 1), subsets(*most)]
            }
            Condition::Any(parts) => any_of(parts.iter().map(|part| self.sizes(part))),
            Condition::All(parts) => {
                turned(any_of(parts.iter().map(|part| turned(self.sizes(part)))))
            }
            Condition::Iff(parts) => {
                let [a, b] = parts.each_ref().map(|part| self.sizes(part));
                [a[1] * b[0] + a[0] * b[1], a[1] * b[1] + a[0] * b[0]]
            }
            Condition::If(parts) => {
                let [test, then, otherwise] = parts.each_ref().map(|part| self.sizes(part));
                [0, 1].map(|side| test[1] * then[side] + test[0] * otherwise[side])
            }
        }
    }
}

/// The sizes of a disjunction. Of two large parts, few pairs of rules meet, since they lie along the same edge.
fn any_of(parts: impl Iterator<Item = [f64; 2]>) -> [f64; 2] {
    let both = |a: f64, b: f64| if a.min(b) > 64.0 { 64.0 * (a + b) } else { a * b };
    parts.fold([1.0, 0.0], |[failing, holding], part| [both(failing, part[0]), holding + part[1]])
}

/// Makes rules over one scope. They may overlap.
struct Boxes<'a> {
    kb: &'a Kb,
    scope: &'a [AttributeId],
    whole: Rule,
    budget: &'a mut Budget,
}

impl Boxes<'_> {
    fn of(&mut self, (condition, holds): Literal) -> Result<Vec<Rule>, TooIntricate> {
        match (condition, holds) {
            (Condition::Not(inner), _) => self.of((inner, !holds)),
            (Condition::All(parts), true) | (Condition::Any(parts), false) => {
                self.all(parts.iter().map(|part| (part, holds)))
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
            (Condition::AtMost(parts, most), true) => {
                self.at_least(parts, false, parts.len() - most)
            }
            (Condition::AtMost(parts, most), false) => self.at_least(parts, true, most + 1),
            (Condition::Among(id, set), _) => {
                self.placed(&[*id], vec![vec![self.side(*id, set, holds)]])
            }
            (Condition::Compare(comparison), _) => {
                let boxes = comparison.solve(self.kb, holds, self.budget)?;
                self.placed(&comparison.attributes, boxes)
            }
            (Condition::Same(ids @ [one, other]), _) => {
                let [own, theirs] = [one, other].map(|id| self.kb.attribute(*id));
                let pair = |value: &_| {
                    let same = theirs.find(own.text(*value)).map_or(ValueSet::EMPTY, ValueSet::one);
                    vec![ValueSet::one(*value), self.side(*other, &same, holds)]
                };
                let boxes = own.canonical().iter().map(pair).collect();
                self.placed(ids, boxes)
            }
        }
    }

    fn side(&self, id: AttributeId, set: &ValueSet, is_inside: bool) -> ValueSet {
        if is_inside { set.clone() } else { self.kb.attribute(id).domain().difference(set) }
    }

    /// Boxes over some attributes of the scope, as rules over all.
    fn placed(
        &mut self,
        attributes: &[AttributeId],
        boxes: Vec<Vec<ValueSet>>,
    ) -> Result<Vec<Rule>, TooIntricate> {
        self.budget.spend(STEPS_PER_SET * (1 + boxes.len()) * self.scope.len())?;
        let columns = places(attributes, self.scope);
        let rules = boxes
            .into_iter()
            .map(|sets| self.whole.with_all(&columns, &sets.into_iter().collect()));
        Ok(rules.filter(|rule| rule.volume() > 0).collect())
    }

    fn branches(
        &mut self,
        test: &Condition,
        [then, otherwise]: [Literal; 2],
    ) -> Result<Vec<Rule>, TooIntricate> {
        let mut rules = self.all([(test, true), then].into_iter())?;
        rules.extend(self.all([(test, false), otherwise].into_iter())?);
        Ok(rules)
    }

    fn any<'c>(
        &mut self,
        literals: impl Iterator<Item = Literal<'c>>,
    ) -> Result<Vec<Rule>, TooIntricate> {
        let mut rules = Vec::new();
        for literal in literals {
            rules.extend(self.of(literal)?);
        }
        self.budget.spend(rules.len() * self.scope.len() * self.scope.len())?;
        Ok(filter::conjunctive(rules))
    }

    fn all<'c>(
        &mut self,
        literals: impl Iterator<Item = Literal<'c>>,
    ) -> Result<Vec<Rule>, TooIntricate> {
        let mut rules = self.placed(&[], vec![Vec::new()])?;
        for literal in literals {
            let others = self.of(literal)?;
            rules = self.both(&rules, &others)?;
        }
        Ok(rules)
    }

    fn both(&mut self, rules: &[Rule], others: &[Rule]) -> Result<Vec<Rule>, TooIntricate> {
        let finder = Finder::new(others, rules.len());
        let mut common = Vec::new();
        for rule in rules {
            let meeting = finder.meeting(rule);
            self.budget
                .spend(STEPS_PER_SET * meeting.len() * self.scope.len() + others.len() / 64)?;
            common.extend(meeting.into_iter().map(|other| rule.intersection(other)));
        }
        Ok(common)
    }

    /// Where at least so many of some conditions have an outcome.
    fn at_least(
        &mut self,
        parts: &[Condition],
        holds: bool,
        least: usize,
    ) -> Result<Vec<Rule>, TooIntricate> {
        // For each number, where at least that many of the parts so far have it.
        let mut reached = vec![Vec::new(); least + 1];
        reached[0] = self.placed(&[], vec![Vec::new()])?;
        for (place, part) in parts.iter().enumerate() {
            let own = self.of((part, holds))?;
            let lowest_of_use = (least + place + 1).saturating_sub(parts.len()).max(1);
            for count in (lowest_of_use..=least.min(place + 1)).rev() {
                let more = self.both(&reached[count - 1], &own)?;
                reached[count].extend(more);
            }
        }
        Ok(reached.swap_remove(least))
    }
}
