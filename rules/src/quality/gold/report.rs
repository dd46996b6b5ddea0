//! The cases that a kb gets wrong, and the tables at fault.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Case, Resolved, Verdicts};
use crate::model::UNKNOWN;
use crate::plan::Planner;
use crate::quality::Served;
use crate::{Faults, Restriction, Unknown};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WrongCase {
    /// Its row in the file of cases.
    pub row: u32,
    pub name: Option<String>,
    pub expected: String,
    #[cfg_attr(feature = "openapi", schema(value_type = HashMap<String, String>))]
    pub choices: IndexMap<String, String>,
    /// For a case that should be legal, the tables and constraints that rule it out. For one that should not, the
    /// tables that hold a whole row of it.
    pub tables: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Report {
    /// For each table and constraint, how many cases that should be legal it rules out, the most first.
    #[cfg_attr(feature = "openapi", schema(value_type = HashMap<String, usize>))]
    pub blame: IndexMap<String, usize>,
    pub wrong: Vec<WrongCase>,
    /// The first values of the cases that the kb does not know. Any case with one is illegal.
    pub unknown: Vec<Unknown>,
}

impl Verdicts {
    /// The blame counts all wrong cases, and the first `most` are listed.
    pub fn report(&self, served: Served, planner: &mut Planner, most: usize) -> Report {
        let kb = served.kb;
        let unknown = |((_, text), resolved): (&(Arc<str>, String), &Resolved)| {
            let (id, _) = resolved.filter(|(_, value)| *value == UNKNOWN)?;
            Some(Unknown::new(kb.attribute(id), text))
        };
        let unknown = self.gold.choices.iter().zip(self.resolved.iter()).filter_map(unknown);
        let mut report = Report {
            blame: IndexMap::new(),
            wrong: Vec::new(),
            unknown: unknown.take(Faults::MOST).collect(),
        };
        Unknown::suggest(kb, &mut report.unknown);
        for (_, case) in self.cases(false) {
            crate::interrupt::point();
            let tables = self.at_fault(served, planner, case);
            for table in tables.iter().filter(|_| case.legal) {
                *report.blame.entry((*table).to_owned()).or_default() += 1;
            }
            if report.wrong.len() < most {
                let spelled = self.gold.spelled(case);
                report.wrong.push(WrongCase {
                    row: case.row,
                    name: case.name.clone(),
                    expected: if case.legal { "legal" } else { "illegal" }.into(),
                    choices: spelled
                        .map(|(name, value)| (name.to_string(), value.clone()))
                        .collect(),
                    tables: tables.into_iter().map(str::to_owned).collect(),
                });
            }
        }
        report.blame.sort_by(|a, x, b, y| y.cmp(x).then(a.cmp(b)));
        report
    }

    fn at_fault<'k>(
        &self,
        Served { kb, plan }: Served<'k>,
        planner: &mut Planner,
        case: &Case,
    ) -> Vec<&'k str> {
        let choices = case.choices_in(kb, &self.resolved);
        if !case.legal && choices.is_admitted(kb) {
            return vec![crate::ADMITTED];
        }
        let restrictions = kb.restrictions().filter(|own| case.legal || own.is_table());
        let mut found = Restriction::one_of_each(
            restrictions.filter(|own| own.is_violated_by(&choices) == Some(case.legal)),
        );
        if case.legal && found.is_empty() {
            let lacks_value = |own: &Restriction| {
                own.is_table() && own.scope().iter().any(|id| choices.get(*id) == Some(UNKNOWN))
            };
            let is_known = choices.iter(kb).all(|(_, value)| value != UNKNOWN);
            found = if is_known {
                planner.blame(kb, plan, &choices)
            } else {
                kb.restrictions().filter(lacks_value).collect()
            };
        }
        found.into_iter().map(Restriction::name).collect()
    }
}
