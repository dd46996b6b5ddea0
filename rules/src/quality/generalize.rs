//! The explanation-based step: the rows that the tables lack for some examples, the most useful first.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use num_bigint::BigUint;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{Gold, Served};
use crate::cell::Cell;
use crate::induce::{Effort, Watch};
use crate::model::UNKNOWN;
use crate::plan::{Allowance, Plan, Planner, Relaxer};
use crate::{
    ADMITTED, Action, Choices, Draft, Fault, Faults, Kb, Limits, Sheet, Step, Table, Unknown,
    ValueId, interrupt,
};

#[derive(Clone, Debug, Default)]
pub struct Generalization {
    /// The admitted variants.
    pub exceptions: usize,
    pub cases: usize,
    /// The cases that the tables do not allow.
    pub failing: usize,
    /// Of those and the exceptions, the ones that no row can explain: they break a prohibition or a constraint, or have
    /// an unknown value of an attribute that is in no table.
    pub unexplainable: usize,
    pub rows: Vec<ProposedRow>,
    /// Whether more rows would explain more.
    pub more: bool,
}

#[derive(Clone, Debug)]
pub struct ProposedRow {
    pub table: String,
    pub cells: IndexMap<String, String>,
    /// Those of its values that the kb does not have yet.
    pub new: Vec<Unknown>,
    /// The exceptions and cases that the tables allow with it and the rows before it, and not with those alone.
    pub explains: usize,
    /// The variants that it brings after the rows before it, other than exceptions.
    pub gained: BigUint,
}

/// Rows by their numbers, rising.
type Needs = SmallVec<[u32; 4]>;

/// Examples that say the same, and are not explained yet.
struct Example {
    choices: Choices,
    exceptions: usize,
    cases: usize,
    /// Any one of these explains it.
    ways: Vec<Needs>,
}

/// It proposes at most so many rows, and takes only the cases that should be legal.
pub fn generalize(
    served: Served,
    cases: &Gold,
    most: usize,
    limits: Limits,
) -> Result<Generalization, Faults> {
    let kb = &with_values_of(cases, served.kb);
    let mut result = Generalization::default();
    let mut examples = examples(Served { kb, ..served }, cases, &mut result)?;
    let rows = find_ways(kb, &mut examples, limits);
    let weight = |example: &Example| example.exceptions + example.cases;
    result.unexplainable = examples
        .extract_if(.., |example| example.ways.is_empty())
        .map(|example| weight(&example))
        .sum();

    // Take the best rows, one way at a time, and ask the product what they explain.
    let mut product = Product::new(kb, limits);
    while let Some(way) = best_way(&examples).filter(|way| result.rows.len() + way.len() <= most) {
        for number in way {
            interrupt::point();
            let (name, row) = &rows[number as usize];
            let table = kb.table(name).expect("the row came from it");
            let cells = kb.column_names(table).zip(kb.row_texts(table, row));
            let cells = cells.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let is_new = |(id, value): &(&crate::AttributeId, &ValueId)| {
                !served.kb.attribute(**id).domain().contains(**value)
            };
            let new =
                table.columns().iter().zip(row).filter(is_new).map(|(id, value)| {
                    Unknown::new(kb.attribute(*id), kb.attribute(*id).text(*value))
                });
            let mut proposed = ProposedRow {
                table: (*name).to_owned(),
                cells,
                new: new.collect(),
                explains: 0,
                gained: BigUint::ZERO,
            };
            Unknown::suggest(served.kb, &mut proposed.new);
            proposed.gained = product.add(&proposed)?;
            let is_explained = |example: &mut Example| {
                let mut cells = table.columns().iter().zip(row);
                cells.all(|(id, value)| example.choices.get(*id).is_none_or(|own| own == *value))
                    && product.plan.fits(&example.choices)
            };
            for example in examples.extract_if(.., is_explained) {
                proposed.explains += weight(&example);
                proposed.gained -= example.exceptions;
            }
            examples
                .iter_mut()
                .flat_map(|example| &mut example.ways)
                .for_each(|way| way.retain(|own| *own != number));
            result.rows.push(proposed);
        }
    }
    result.more = !examples.is_empty();
    Ok(result)
}

/// The kb with the unknown values of the cases in its domains. No table has them, so it allows the same.
fn with_values_of(cases: &Gold, kb: &Kb) -> Kb {
    let mut schema = kb.schema().clone();
    let mut seen = foldhash::HashSet::default();
    for (id, text) in cases.unknown_values(kb) {
        let attribute = kb.attribute(id);
        let key = if attribute.is_exact() { text.to_owned() } else { crate::spelling::fold(text) };

        let is_free = attribute.scale().is_none() && attribute.group_selection(text).is_none();
        if is_free
            && kb.legal_tables().any(|table| table.columns().contains(&id))
            && seen.insert((id, key))
        {
            let known =
                || attribute.texts(attribute.domain()).into_iter().map(str::to_owned).collect();
            let declaration = schema.attributes.entry(attribute.name().to_owned()).or_default();
            declaration.values.get_or_insert_with(known).push(text.to_owned());
        }
    }
    let mut kb = kb.clone();
    kb.declare(&schema);
    kb
}

fn examples(
    Served { kb, plan }: Served,
    cases: &Gold,
    result: &mut Generalization,
) -> Result<Vec<Example>, Fault> {
    let mut counts: IndexMap<Choices, [usize; 2], RandomState> = IndexMap::default();
    let admitted = plan.admitted_variants(kb).ok_or_else(|| {
        Fault::new("the exceptions stand for too many variants to explain each")
            .hint("add their rows to the tables")
    })?;
    for variant in admitted {
        counts.insert(variant, [1, 0]);
        result.exceptions += 1;
    }
    let regular = plan.without_exceptions();
    for case in cases.legal_cases(kb) {
        result.cases += 1;
        if !regular.fits(&case) {
            counts.entry(case).or_default()[1] += 1;
            result.failing += 1;
        }
    }
    let example = |(choices, [exceptions, cases]): (Choices, [usize; 2])| Example {
        choices,
        exceptions,
        cases,
        ways: Vec::new(),
    };
    Ok(counts.into_iter().map(example).collect())
}

/// Gives each example its ways, and returns the rows. Their order is that of their texts, which settles ties.
fn find_ways<'k>(
    kb: &'k Kb,
    examples: &mut [Example],
    limits: Limits,
) -> Vec<(&'k str, Vec<ValueId>)> {
    let relaxer = Relaxer::new(kb, limits.plan_nodes);
    let lacking = |variant: Choices| {
        let rows = kb
            .legal_tables()
            .filter_map(|table| Some((table, variant.row::<Vec<_>>(table.columns())?)));
        Vec::from_iter(
            rows.filter(|(table, row)| !table.contains(row))
                .map(|(table, row)| (table.name(), row)),
        )
    };
    let ways = |example: &Example| {
        let is_known = example.choices.iter(kb).all(|(_, value)| value != UNKNOWN);
        let variants = if is_known { relaxer.completions(&example.choices) } else { Vec::new() };
        Vec::from_iter(variants.into_iter().map(lacking))
    };
    let found: Vec<_> = examples.par_iter().map(ways).collect();
    let mut rows: IndexSet<_, RandomState> = found.iter().flatten().flatten().collect();
    rows.sort_by_cached_key(|(name, row)| {
        (*name, kb.table(name).map(|table: &Table| kb.row_texts(table, row)))
    });
    for (example, ways) in examples.iter_mut().zip(&found) {
        for way in ways {
            let mut needs: Needs =
                way.iter().filter_map(|row| Some(rows.get_index_of(&row)? as u32)).collect();
            needs.sort_unstable();
            example.ways.push(needs);
        }
    }
    rows.into_iter().cloned().collect()
}

/// The way that explains most examples for each of its rows. Among equals, that whose rows most others need too.
fn best_way(examples: &[Example]) -> Option<Needs> {
    let mut explained: HashMap<&[u32], usize> = HashMap::default();
    let mut needed: HashMap<u32, usize> = HashMap::default();
    for example in examples {
        let weight = example.exceptions + example.cases;
        let mut ways: SmallVec<[&[u32]; 16]> = example.ways.iter().map(Needs::as_slice).collect();
        ways.sort_unstable();
        ways.dedup();
        for way in ways {
            *explained.entry(way).or_default() += weight;
            way.iter().for_each(|row| *needed.entry(*row).or_default() += weight);
        }
    }
    let merit = |(way, own): (&&[u32], &usize)| {
        // Its rows also explain the examples that need just one of them.
        let singles =
            way.chunks(1).filter(|_| way.len() > 1).filter_map(|single| explained.get(single));
        let others: usize = way.iter().map(|row| needed[row]).sum();
        let each = |total: usize| (total << 20) / way.len();
        (
            (each(own + singles.sum::<usize>()), each(others)),
            std::cmp::Reverse(Needs::from_slice(way)),
        )
    };
    explained.iter().map(merit).max().map(|(_, way)| way.0)
}

/// The product without its admitted variants, as rows are added to it.
struct Product {
    kb: Kb,
    plan: Plan,
    planner: Planner,
    limits: Limits,
}

impl Product {
    fn new(kb: &Kb, limits: Limits) -> Self {
        let mut kb = kb.clone();
        kb.remove(ADMITTED);
        let mut planner = Planner::new(limits.plan_nodes);
        Self { plan: planner.compile_accepted(&kb), kb, planner, limits }
    }

    /// Returns how many variants that brings.
    fn add(&mut self, row: &ProposedRow) -> Result<BigUint, Faults> {
        let refusal = |error: &dyn std::error::Error| {
            Fault::new(error.to_string()).hint("ask for fewer rows")
        };
        let Step { table, action, sheet } = steps(std::slice::from_ref(row)).swap_remove(0);
        let draft = Draft::new(&self.kb, self.limits).change(table.as_deref(), action, sheet)?;
        let revision = draft
            .finish(Effort::Fast.into(), &Watch::default())
            .map_err(|error| refusal(&error))?;
        let plan =
            self.planner.follow(&self.plan, &revision.kb, &revision.delta, Allowance::Change);
        let plan = plan.map_err(|error| refusal(&error))?;
        let gained = plan.count() - self.plan.count();
        self.kb = revision.kb;
        self.plan = plan;
        Ok(gained)
    }
}

impl Generalization {
    /// They add the rows, a table each. See [`Draft::generalize`].
    pub fn steps(&self) -> Vec<Step> {
        steps(&self.rows)
    }
}

fn steps(rows: &[ProposedRow]) -> Vec<Step> {
    let mut by_table: IndexMap<&str, Vec<&ProposedRow>> = IndexMap::new();
    rows.iter().for_each(|row| by_table.entry(&row.table).or_default().push(row));
    let step = |(table, rows): (&str, Vec<&ProposedRow>)| {
        // A backslash in front says that it is a name, whatever it looks like.
        let header = rows[0].cells.keys().map(|name| format!(r"\{name}"));
        let cells =
            rows.iter().map(|row| row.cells.values().map(|value| Cell::write([value.as_str()])));
        Step { table: Some(table.to_owned()), action: Action::Add, sheet: Sheet::of(header, cells) }
    };
    by_table.into_iter().map(step).collect()
}
