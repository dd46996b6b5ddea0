//! A table's program, spelled out in text.

use serde::{Deserialize, Serialize};

use super::Listing;
use crate::model::program::{Program, ProgramClause, Relation, Role, Test};
use crate::{AttributeId, Kb, RowSet, Rule, Table};

const UNSOUND: &str = "its program does not fit its columns";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredProgram {
    /// Its scope, and then the lines that have been withdrawn since it was induced.
    lines: Listing,
    relations: Vec<StoredRelation>,
    /// In 64 bits, which a replay must get back exactly.
    attempts: u64,
    rows: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredRelation {
    role: Role,
    columns: Vec<usize>,
    /// One for each clause.
    rules: Listing,
    /// The clauses that have tests or calls, by their places.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    bodies: Vec<(usize, Vec<Test>, Vec<usize>)>,
}

fn listing(kb: &Kb, columns: &[AttributeId], rules: impl Iterator<Item = Rule>) -> Listing {
    Listing::of(kb, columns, &RowSet { rules: rules.collect(), ..RowSet::new(columns.len()) })
}

impl StoredProgram {
    pub(super) fn of(kb: &Kb, table: &Table) -> Option<Self> {
        let program = table.compact()?;
        let relation = |Relation { role, columns, clauses }: &Relation| {
            let attributes = Vec::from_iter(columns.iter().map(|column| table.columns()[*column]));
            let with_body = clauses
                .iter()
                .enumerate()
                .filter(|(_, own)| !own.tests.is_empty() || !own.calls.is_empty());
            StoredRelation {
                role: *role,
                columns: columns.clone(),
                rules: listing(kb, &attributes, clauses.iter().map(|clause| clause.rule.clone())),
                bodies: with_body
                    .map(|(place, own)| (place, own.tests.clone(), own.calls.clone()))
                    .collect(),
            }
        };
        Some(Self {
            lines: listing(
                kb,
                table.columns(),
                [&program.scope].into_iter().chain(table.holes()).cloned(),
            ),
            relations: program.relations.iter().map(relation).collect(),
            attempts: program.attempts.to_bits(),
            rows: program.rows.to_string(),
        })
    }

    /// The program and the withdrawn lines, in the numbers of a kb.
    pub(super) fn read(
        &self,
        kb: &mut Kb,
        columns: &[AttributeId],
    ) -> Result<(Program, Vec<Rule>), &'static str> {
        let mut lines = self.lines.read(kb, columns)?.rules.into_iter();
        let scope = lines.next().ok_or(UNSOUND)?;
        let mut relations = Vec::new();
        for StoredRelation { role, columns: places, rules, bodies } in &self.relations {
            let attributes: Option<Vec<_>> =
                places.iter().map(|place| columns.get(*place).copied()).collect();
            let attributes = attributes.filter(|own| !own.is_empty()).ok_or(UNSOUND)?;
            let mut clauses = Vec::from_iter(
                rules.read(kb, &attributes)?.rules.into_iter().map(ProgramClause::from),
            );
            for (place, tests, calls) in bodies {
                let clause = clauses.get_mut(*place).ok_or(UNSOUND)?;
                clause.tests.clone_from(tests);
                clause.calls.clone_from(calls);
            }
            relations.push(Relation { role: *role, columns: places.clone(), clauses });
        }
        let rows = self.rows.parse().map_err(|_| UNSOUND)?;
        let program = Program { scope, relations, attempts: f64::from_bits(self.attempts), rows };
        let has_background = |name: &str, width: usize| {
            kb.background().get(name).is_some_and(|own| own.columns.len() == width)
        };
        if program.is_sound(has_background) { Ok((program, lines.collect())) } else { Err(UNSOUND) }
    }
}
