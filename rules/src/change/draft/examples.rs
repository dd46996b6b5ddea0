//! Whole variants. Adding their rows to the tables would make many others legal, which nobody said, so
//! each becomes an exception of the product.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::lines::Lines;
use super::{Action, Draft};
use crate::model::sieve;
use crate::sets::Given;
use crate::{ADMITTED, AttributeId, Fault, Kb, Restriction, TableKind, WITHDRAWN};

/// A receipt names the tables of so many examples.
const MOST_BREACHES: usize = 10_000;

/// What became of some examples. A line with `*` or `|` counts once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Admission {
    pub given: usize,
    /// Those that were legal already.
    pub legal: usize,
    /// For each table and constraint, how many of the others broke it, the most first.
    #[cfg_attr(feature = "openapi", schema(value_type = HashMap<String, usize>))]
    pub broken: IndexMap<String, usize>,
    /// The first 10,000 of the others.
    pub breaches: Vec<Breach>,
}

/// An example that was not legal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Breach {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub row: u32,
    /// The tables and constraints that it breaks.
    pub tables: Vec<String>,
}

/// The examples that are not legal yet.
struct Illegal<'k> {
    lines: Given,
    /// The number of each in its file, and what it breaks.
    breaches: Vec<(u32, Vec<Restriction<'k>>)>,
}

impl Draft {
    pub(super) fn add_examples(
        &mut self,
        columns: &[AttributeId],
        lines: &Lines,
        file: Option<&str>,
    ) -> Result<(), Fault> {
        let kb = self.kb.clone();
        let mut illegal = illegal_rows(&kb, columns, lines);
        self.find_illegal_rules(&kb, columns, lines, &mut illegal)?;
        illegal.breaches.sort_by_key(|(row, _)| *row);
        self.report(lines.given.lines(), &illegal.breaches, file);

        // One that was withdrawn may need nothing more than to be withdrawn no longer.
        let mut wanted = illegal.lines;
        if kb.table(WITHDRAWN).is_some() {
            self.revise_exceptions(TableKind::Withdrawn, Action::Withdraw, columns, &wanted)?;
            [_, wanted] = self.sift(columns, wanted)?;
        }
        self.revise_exceptions(TableKind::Admitted, Action::Add, columns, &wanted)?;
        self.followed = self.changes.len();
        Ok(())
    }

    pub(super) fn withdraw_examples(
        &mut self,
        columns: &[AttributeId],
        given: Given,
    ) -> Result<(), Fault> {
        let is_plain = given.rules.is_empty();
        let [mut allowed, others] = self.sift(columns, given)?;
        let is_admitted =
            |row: &&[_]| self.kb.table(ADMITTED).is_some_and(|table| table.contains(row));
        let idle = others.rows().filter(|row| !is_admitted(row)).count();
        if idle > 0 && is_plain {
            self.note(format!("variants to withdraw that were not legal anyway: {idle}"));
        }
        if let Some(admitted) = self.kb.admitted().cloned() {
            let [going, _] = self.divide(columns, &others, &admitted)?;
            self.drop_admitted(
                &going,
                "exceptions that it ends, so that the tables decide about them again",
            )?;
        }
        allowed.rules = crate::filter::conjunctive(allowed.rules);
        self.revise_exceptions(TableKind::Withdrawn, Action::Add, columns, &allowed)
    }

    fn find_illegal_rules<'k>(
        &mut self,
        kb: &'k Kb,
        columns: &[AttributeId],
        lines: &Lines,
        illegal: &mut Illegal<'k>,
    ) -> Result<(), Fault> {
        for (rule, number) in lines.given.rules.iter().zip(&lines.rule_numbers) {
            let [_, mut new] =
                self.sift(columns, Given::of_rules(columns.len(), [rule.clone()]))?;
            if let Some(admitted) = kb.admitted() {
                [_, new] = self.divide(columns, &new, admitted)?;
            }
            if new.lines() > 0 {
                illegal.breaches.push((*number, self.broken_by(kb, columns, &new)?));
                illegal.lines.append(new);
            }
        }
        Ok(())
    }

    fn report(&mut self, given: usize, breaches: &[(u32, Vec<Restriction>)], file: Option<&str>) {
        let admission = self.admission.get_or_insert_default();
        admission.given += given;
        admission.legal += given - breaches.len();
        let mut counts: foldhash::HashMap<&str, usize> = Default::default();
        for (row, broken) in breaches {
            for restriction in broken {
                *counts.entry(restriction.name()).or_default() += 1;
                if restriction.is_stated() {
                    self.defied.insert(restriction.name().into());
                }
            }
            if admission.breaches.len() < MOST_BREACHES {
                let tables =
                    broken.iter().map(|restriction| restriction.name().to_owned()).collect();
                admission.breaches.push(Breach {
                    file: file.map(str::to_owned),
                    row: *row,
                    tables,
                });
            }
        }
        for (name, count) in counts {
            *admission.broken.entry(name.to_owned()).or_default() += count;
        }
        admission.broken.sort_by(|a, x, b, y| y.cmp(x).then(a.cmp(b)));
    }
}

/// `columns` are those of the admitted variants, if there are any.
fn illegal_rows<'k>(kb: &'k Kb, columns: &[AttributeId], lines: &Lines) -> Illegal<'k> {
    let restrictions: Vec<Restriction> = kb.restrictions().collect();
    let Given { width, cells, .. } = &lines.given;
    let mut illegal = Illegal { lines: Given::none(*width), breaches: Vec::new() };
    for own in sieve::violations(kb, &restrictions, columns, cells).chunk_by(|a, b| a.0 == b.0) {
        let place = own[0].0 as usize;
        let row = &cells[place * width..][..*width];
        if !kb.admitted().is_some_and(|admitted| admitted.contains(row)) {
            let broken = own.iter().map(|(_, restriction)| restrictions[*restriction as usize]);
            illegal.breaches.push((lines.row_numbers[place], Restriction::one_of_each(broken)));
            illegal.lines.cells.extend_from_slice(row);
        }
    }
    illegal
}
