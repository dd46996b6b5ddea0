//! The paper's inverted form: rules for the combinations that are not legal.

use super::listed::Listed;
use super::merge::Classes;
use super::{Effort, Examples, Induced, Instance, Watch, induce};
use crate::sets::{Grid, overlap};
use crate::{Budget, Rows, Rule, ValueId, ValueSet, filter};

/// Up to this many merged combinations, the forbidden ones are listed and induced like any rows.
const LISTABLE: u64 = 1 << 19;
/// Some seconds of comparing rules.
const STEPS: u64 = 1_500_000_000;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the forbidden combinations do not fit in the budget of {0} rules")]
pub struct TooManyRules(pub usize);

/// At most `budget` rules that allow exactly what the rows do not. The instance's order must hold
/// the whole domains, and its start the legal rules.
pub fn forbidden(
    instance: &Instance,
    effort: Effort,
    budget: usize,
) -> Result<Induced, TooManyRules> {
    if instance.order.iter().any(Vec::is_empty) {
        return Ok(Induced::default());
    }
    let induced = match Listed::of(instance) {
        Some(listed) => of_rows(&listed, effort, budget),
        None => of_rules(instance, budget).map(unproven),
    };
    induced.filter(|induced| induced.rules.len() <= budget).ok_or(TooManyRules(budget))
}

fn unproven(rules: Vec<Rule>) -> Induced {
    Induced { lower_bound: rules.len().min(1), rules }
}

fn of_rows(listed: &Listed, effort: Effort, budget: usize) -> Option<Induced> {
    let (classes, grid) = Classes::with_grid(listed);
    let whole: Rule = grid.sizes().iter().map(|size| (0..*size).map(ValueId).collect()).collect();
    let mut induced = if whole.volume() <= LISTABLE {
        by_listing(&grid, &whole, effort)
    } else {
        let merged = |rule| {
            let sets = classes.merged(rule).into_iter();
            sets.map(|classes| classes.into_iter().map(ValueId).collect()).collect()
        };
        let legal: Vec<Rule> = listed.start.iter().map(merged).collect();
        unproven(by_widening(&grid, &whole, &legal, budget)?)
    };
    for rule in &mut induced.rules {
        let values =
            |(column, set): (usize, &ValueSet)| classes.values(column, set.iter().map(|c| c.0));
        *rule = rule.iter().enumerate().map(values).collect();
    }
    Some(induced)
}

/// Cuts the legal rules out of all combinations, and widens each piece that no rule holds yet.
fn of_rules(instance: &Instance, budget: usize) -> Option<Vec<Rule>> {
    let whole: Rule =
        instance.order.iter().map(|values| values.iter().copied().collect()).collect();
    let legal: Vec<&Rule> = instance.start.iter().collect();
    let mut steps = Budget::new(STEPS / 8);
    let pieces = overlap::outside(&whole, &legal, budget.saturating_mul(16), &mut steps).ok()??;
    let mut rules: Vec<Rule> = Vec::new();
    for piece in pieces {
        steps.spend(rules.len() / 8).ok()?;
        if !rules.iter().any(|rule| piece.is_within(rule)) {
            steps.spend(legal.len() * whole.len() / 2).ok()?;
            rules.push(widened(piece.to_vec(), &whole, instance.start));
        }
        if rules.len() > budget {
            return None;
        }
    }
    Some(filter::conjunctive(rules))
}

fn by_listing(grid: &Grid, whole: &Rule, effort: Effort) -> Induced {
    let mut rows = Rows::new(grid.width());
    // Both run in lexicographic order.
    let mut legal = (0..grid.len()).map(|row| grid.row(row)).peekable();
    whole.for_each_row(|row| {
        if legal.next_if(|legal| row.iter().map(|class| &class.0).eq(*legal)).is_none() {
            rows.insert(row);
        }
    });
    let order = rows.listed().iter().map(|set| set.iter().collect()).collect();
    induce(
        &Instance { examples: Examples::Rows(&rows), order, start: &[] },
        effort,
        &Watch::default(),
    )
}

/// A forbidden combination leaves the legal rows at some column. Each way of leaving them that no
/// rule covers yet, the earliest columns first, is widened as far as the legal rules allow.
fn by_widening(grid: &Grid, whole: &Rule, legal: &[Rule], budget: usize) -> Option<Vec<Rule>> {
    let mut rules: Vec<Rule> = Vec::new();
    let mut steps = 0;
    if grid.len() == 0 {
        return Some(vec![whole.clone()]);
    }
    let rows: Vec<&[u32]> = (0..grid.len()).map(|row| grid.row(row)).collect();
    for column in 0..grid.width() {
        for run in rows.chunk_by(|a, b| a[..column] == b[..column]) {
            crate::interrupt::point();
            let prefix: Vec<ValueId> = run[0][..column].iter().copied().map(ValueId).collect();
            let mut left =
                whole[column].difference(&run.iter().map(|row| ValueId(row[column])).collect());
            // Every rule so far spans all later columns, so its first ones decide.
            for rule in rules.iter().take_while(|_| column > 0).filter(|rule| rule.allows(&prefix))
            {
                left = left.difference(&rule[column]);
            }
            steps += rules.len() as u64;
            while let Some(value) = left.iter().next() {
                crate::interrupt::point();
                let corner = prefix.iter().chain([&value]).copied().map(ValueSet::one);
                let rule = widened(
                    corner.chain(whole[column + 1..].iter().cloned()).collect(),
                    whole,
                    legal,
                );
                steps += (4 * legal.len() * grid.width()) as u64;
                left = left.difference(&rule[column]);
                rules.push(rule);
                if rules.len() > budget || steps > STEPS {
                    return None;
                }
            }
        }
    }
    Some(filter::conjunctive(rules))
}

fn widened(mut sets: Vec<ValueSet>, whole: &Rule, legal: &[Rule]) -> Rule {
    // For each legal rule, the number of columns that keep it apart from this one.
    let apart = |rule: &Rule| rule.iter().zip(&sets).filter(|(a, b)| !a.meets(b)).count();
    let mut aparts: Vec<usize> = legal.iter().map(apart).collect();
    // Dropping a condition outright gives the most general rules, so that is tried first.
    for only_in_full in [true, false] {
        for column in 0..sets.len() {
            if sets[column] == whole[column] {
                continue;
            }
            let misses = |rule: &Rule| !rule[column].meets(&sets[column]);
            let close =
                legal.iter().zip(&aparts).filter(|(rule, apart)| **apart == 1 && misses(rule));
            let mut barred = close.map(|(rule, _)| &rule[column]).peekable();
            if only_in_full && barred.peek().is_some() {
                continue;
            }
            let wider = whole[column].difference(&ValueSet::union_of(barred));
            for (rule, apart) in legal.iter().zip(&mut aparts) {
                *apart -= usize::from(misses(rule) && rule[column].meets(&wider));
            }
            sets[column] = wider;
        }
    }
    sets.into_iter().collect()
}
