//! Tables and constraints that forbid nothing that the others would allow.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::neighbourhood::{Neighbourhood, allow};
use super::{Check, Finding, is_full};
use crate::features::{is_of_tree, model_of};
use crate::plan::{Implication, Planner, Witness};
use crate::quality::Served;
use crate::quote::{quoted, quoted_list};
use crate::{AttributeId, Choices, Constraint, Delta, Kb, Limits, Restriction};

/// Beside more constraints than this, one that a quick search leaves undecided stays so.
const FEW_CONSTRAINTS: usize = 256;

/// Why a table is, or is not, implied by the others.
enum Evidence {
    /// A variant that only this table forbids.
    Witness(Witness),
    /// The tables of the proof, the implied one first.
    Proof(Vec<Arc<str>>),
}

impl Evidence {
    fn of(name: &str, implication: Implication) -> Option<Self> {
        match implication {
            Implication::Undecided => None,
            Implication::Refuted(variant) => Some(Self::Witness(variant)),
            Implication::Proven(by) => {
                let names: indexmap::IndexSet<&str> =
                    [name].into_iter().chain(by.iter().map(|own| own.name())).collect();
                Some(Self::Proof(names.into_iter().map(Arc::from).collect()))
            }
        }
    }

    fn proof(&self) -> Option<&[Arc<str>]> {
        if let Self::Proof(names) = self { Some(names) } else { None }
    }
}

/// The evidence by table, which is true of one version.
#[derive(Clone, Default)]
pub struct Implications {
    evidence: imbl::HashMap<Arc<str>, Arc<Evidence>>,
    /// The constraints that have yet to be looked at. At first, all have.
    unsettled: Option<imbl::OrdSet<Arc<str>>>,
}

impl Implications {
    /// Those of some tables and, if asked, of all constraints that are implied, and were not `before`.
    pub fn findings<'k>(
        &mut self,
        before: Option<Served>,
        after: Served<'k>,
        delta: &Delta,
        tables: impl Iterator<Item = &'k str>,
        with_constraints: bool,
        planner: &mut Planner,
    ) -> Vec<Finding> {
        let kb = after.kb;
        let is_proven = |name: &str| {
            self.evidence.get(name).is_some_and(|own| matches!(**own, Evidence::Proof(_)))
        };
        let is_new = |name: &str| {
            delta.constraints.binary_search_by_key(&name, |change| &change.name).is_ok()
        };
        let spoiled = self.spoiled(kb, delta);
        let is_open = |name: &&str| !self.evidence.contains_key(*name) || spoiled.contains(*name);
        let mut unsettled =
            self.unsettled.take().unwrap_or_else(|| kb.formulas().keys().cloned().collect());
        unsettled.extend(
            spoiled.iter().chain(delta.constraints.iter().map(|change| &change.name)).cloned(),
        );
        let due =
            if with_constraints { std::mem::take(&mut unsettled) } else { imbl::OrdSet::new() };
        self.unsettled = Some(unsettled);
        // A feature's place in its tree is meant, even where the rest implies it.
        let constraints =
            due.iter().filter(|name| !is_of_tree(name)).filter_map(|name| kb.constraint(name));
        let names: Vec<&str> = tables
            .chain(constraints.map(Constraint::name))
            .filter(is_open)
            .filter(|name| !is_proven(name) || is_new(name))
            .collect();
        spoiled.iter().for_each(|name| _ = self.evidence.remove(name));

        // 1. Seek the evidence that is missing.
        let neighbourhood = LazyCell::new(|| Neighbourhood::of(after));
        let mut proven = Vec::new();
        for (name, quick) in names.iter().zip(quickly(after, &names, planner)) {
            crate::interrupt::point();
            let implication = quick.unwrap_or_else(|| neighbourhood.implication(name, planner));
            let Some(evidence) = Evidence::of(name, implication).map(Arc::new) else { continue };
            self.evidence.insert((*name).into(), evidence.clone());
            proven.extend(matches!(*evidence, Evidence::Proof(_)).then_some(evidence));
        }

        // 2. What was implied before is no news.
        let mut proofs: Vec<&[Arc<str>]> = proven.iter().filter_map(|own| own.proof()).collect();
        if let Some(before) = before {
            let old: Vec<&str> = proofs.iter().map(|proof| &*proof[0]).collect();
            let mut verdicts = quickly(before, &old, planner).into_iter();
            proofs.retain(|proof| match verdicts.next().flatten() {
                _ if is_new(&proof[0]) => true,
                Some(implication) => matches!(implication, Implication::Refuted(_)),
                None => !was_implied(before.kb, proof, planner),
            });
        }

        // 3. A model may have thousands, which make one finding.
        let mut by_model: IndexMap<&str, Vec<&str>> = IndexMap::new();
        let mut findings = Vec::new();
        for proof in proofs {
            match model_of(&proof[0]) {
                Some(file) => by_model.entry(file).or_default().push(&proof[0]),
                None => findings.push(finding(after, proof)),
            }
        }
        findings.extend(by_model.iter().map(|(file, names)| finding_of_model(file, names)));
        findings
    }

    /// The names whose evidence is not true of the next version. Only what has changed can have spoiled any.
    fn spoiled(&self, kb: &Kb, delta: &Delta) -> HashSet<Arc<str>> {
        if delta.is_schema_changed {
            return self.evidence.keys().cloned().collect();
        }
        let tables = delta.tables.iter().map(|change| &*change.table);
        // A formula is lowered anew with each new value of its attributes.
        let has_new_domain = |id: AttributeId| delta.domains.binary_search(&id).is_ok();
        let lowered = kb
            .constraints()
            .filter(|own| !delta.domains.is_empty() && own.attributes().any(has_new_domain));
        let names: HashSet<&str> = tables
            .chain(delta.constraints.iter().map(|change| &*change.name))
            .chain(lowered.map(Constraint::name))
            .collect();
        let changed: Vec<Restriction> =
            names.iter().flat_map(|name| kb.restrictions_named(name)).collect();
        let is_as_it_was = |name: &Arc<str>| {
            let keeps_domains = |own: Restriction| !own.scope().iter().copied().any(has_new_domain);
            !names.contains(&**name)
                && (delta.domains.is_empty() || kb.restrictions_named(name).all(keeps_domains))
        };
        let has_value = |variant: &Witness, id: AttributeId| {
            !kb.is_asked(id)
                || variant.get(id).is_some_and(|value| kb.attribute(id).domain().contains(value))
        };
        let only_adds = delta.tables.is_empty()
            && delta.constraints.iter().all(|change| change.before.is_none());
        let holds = |name: &str, evidence: &Evidence| match evidence {
            Evidence::Proof(proof) => only_adds || proof.iter().all(is_as_it_was),
            Evidence::Witness(variant) => {
                delta.domains.iter().all(|id| has_value(variant, *id))
                    && allow(variant, name, &changed)
                    && (only_adds
                        || !names.contains(name)
                        || kb
                            .restrictions_named(name)
                            .any(|own| variant.violates(own) == Some(true)))
            }
        };
        let spoiled = self.evidence.iter().filter(|(name, evidence)| !holds(name, evidence));
        spoiled.map(|(name, _)| name.clone()).collect()
    }
}

/// For each name, what a search near one variant tells, unless a thorough one is called for.
fn quickly<'k>(
    Served { kb, plan }: Served<'k>,
    names: &[&str],
    planner: &mut Planner,
) -> Vec<Option<Implication<'k>>> {
    let has_only_quotas =
        |own: &&Constraint| own.restrictions().all(|piece| piece.quota().is_some());
    let constraints: Vec<Option<&Constraint>> =
        names.iter().map(|name| kb.constraint(name).filter(has_only_quotas)).collect();
    let asked: Vec<&Constraint> = constraints.iter().flatten().copied().collect();
    let mut implications = planner.implications(kb, plan, &asked).into_iter();
    let is_final = |own: &Implication| {
        !matches!(own, Implication::Undecided) || kb.formulas().len() > FEW_CONSTRAINTS
    };
    constraints.iter().map(|own| own.and_then(|_| implications.next()).filter(is_final)).collect()
}

fn finding_of_model(file: &str, names: &[&str]) -> Finding {
    let first = quoted(names[0]);
    let explanation = match names.len() {
        1 => format!("constraint {first} forbids nothing that the others would allow without it"),
        count => format!(
            "{count} constraints of {} each forbid nothing that the others would allow without it, such as {first}",
            quoted(file)
        ),
    };
    Finding::of_names(Check::ImpliedConstraint, Some(file), names, explanation)
}

/// Whether the subject of a new proof was implied in an older kb.
fn was_implied(kb: &Kb, proof: &[Arc<str>], planner: &mut Planner) -> bool {
    let was_table =
        kb.table(&proof[0]).is_some_and(|old| old.kind().is_legal() && !is_full(kb, old));
    // Those of the new proof are the likeliest to have made an old one.
    let likely = proof.iter().flat_map(|name| kb.restrictions_named(name));
    let was_implied = |old| {
        matches!(planner.implication(kb, old, likely.clone()), Implication::Proven(_))
            || matches!(planner.implication(kb, old, kb.restrictions()), Implication::Proven(_))
    };
    (was_table || kb.constraint(&proof[0]).is_some())
        && kb.restrictions_named(&proof[0]).all(was_implied)
}

fn finding(served: Served, proof: &[Arc<str>]) -> Finding {
    let name = &*proof[0];
    let by = &proof[1..];
    let shown = quoted(name);
    let others = quoted_list(by);
    let (code, explanation) = match served.kb.constraint(name) {
        None => (
            Check::ImpliedTable,
            format!("table {shown} forbids nothing that {others} would allow without it"),
        ),
        Some(own) if never_applies(served, own) => (
            Check::NeverApplies,
            format!("constraint {shown} never applies, since no legal variant meets its condition"),
        ),
        Some(_) if by.is_empty() => (
            Check::ImpliedConstraint,
            format!(
                "constraint {shown} holds for all values of its attributes, so it restricts nothing"
            ),
        ),
        Some(_) => (
            Check::ImpliedConstraint,
            format!("constraint {shown} forbids nothing that {others} would allow without it"),
        ),
    };
    Finding::of_names(code, Some(name), if by.is_empty() { proof } else { by }, explanation)
}

fn never_applies(Served { kb, plan }: Served, constraint: &Constraint) -> bool {
    let Some((scope, rules)) = constraint.premise(kb, &mut Limits::default().budget()) else {
        return false;
    };
    !rules.iter().any(|rule| plan.fits(&Choices::of_rule(kb, &scope, rule)))
}
