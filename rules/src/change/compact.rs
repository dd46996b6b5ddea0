//! Gives freshly induced tables their programs, or takes them apart into tables.

use std::sync::Arc;

use rayon::prelude::*;

use crate::induce::program::{Factor, factors, program};
use crate::induce::{Effort, Watch};
use crate::model::program::Namer;
use crate::quote::quoted;
use crate::{AttributeId, Fault, Inducer, InductionError, Kb, Rule, Table};

impl Kb {
    /// Call it once all of them are in the kb, since a program depends on the domains.
    pub(super) fn compact(
        &mut self,
        names: &[Arc<str>],
        inducer: Inducer,
        watch: &Watch,
    ) -> Result<(), InductionError> {
        let tables = names.iter().filter_map(|name| self.table(name));
        let tables =
            Vec::from_iter(tables.filter(|table| inducer.compacts && table.kind().is_legal()));
        let compacted = |table: &&Table| self.with_program(table, inducer.effort, watch);
        let compacted: Vec<Option<Table>> = match &tables[..] {
            [only] => vec![compacted(only)?],
            several => {
                several.par_iter().with_max_len(1).map(compacted).collect::<Result<_, _>>()?
            }
        };
        compacted.into_iter().flatten().for_each(|table| self.put(table));
        Ok(())
    }

    fn with_program(
        &self,
        table: &Table,
        effort: Effort,
        watch: &Watch,
    ) -> Result<Option<Table>, InductionError> {
        let found = program(self, table, effort, watch);
        if watch.is_cancelled() {
            return Err(InductionError::Cancelled);
        }
        let Some((program, needs_proof)) = found else { return Ok(None) };
        if needs_proof && !program.is_exact(self, table) {
            return Err(InductionError::Inexact {
                table: table.name().into(),
                flaw: "make a program that allows other rows",
            });
        }
        let mut table = table.clone();
        table.set_compact(program, Vec::new());
        Ok(Some(table))
    }

    /// Whether some rules allow all values of their attributes, and tables of `others` list those too.
    fn is_needless(&self, others: &Self, attributes: &[AttributeId], rules: &[Rule]) -> bool {
        let [rule] = rules else { return false };
        attributes.iter().zip(rule.iter()).all(|(id, set)| {
            let mut listed = others.legal_tables().flat_map(Table::listed_by_attribute);
            set == self.attribute(*id).domain() && listed.any(|own| own == (*id, set))
        })
    }

    /// A kb with the same variants and questions, in which each table of legal rows is several small ones, where it can be.
    /// Its tables must be freshly induced.
    pub fn factored(&self, effort: Effort, watch: &Watch) -> Result<Self, InductionError> {
        let mut namer = Namer::default();
        self.tables()
            .map(Table::name)
            .chain(self.formulas().keys().map(|name| &**name))
            .for_each(|name| namer.reserve(name));
        let mut kb = self.clone();
        let mut schema = self.schema().clone();
        let order = self.questions().iter().map(|id| self.attribute(*id).name());
        order.for_each(|name| _ = schema.attributes.entry(name.to_owned()).or_default());
        // The settings were for the files of the long tables.
        schema.files.clear();
        kb.declare(&schema);
        for table in self.legal_tables() {
            let too_large = || {
                Fault::new(format!(
                    "table {} has too many rows or columns to be factored",
                    quoted(table.name())
                ))
            };
            let factors = factors(self, table, effort, watch).ok_or_else(too_large)?;
            if factors.len() == 1 {
                continue;
            }
            if !Factor::program(table, &factors).is_exact(self, table) {
                return Err(InductionError::Inexact {
                    table: table.name().into(),
                    flaw: "make tables that allow other rows",
                });
            }
            kb.remove(table.name());
            for Factor { role, columns, rules } in factors {
                let attributes =
                    Vec::from_iter(columns.iter().map(|column| table.columns()[*column]));
                if self.is_needless(&kb, &attributes, &rules) {
                    continue;
                }
                let name = namer.name(self, table, role, &columns);
                kb.put(Table::by_listing(name.into(), attributes.into(), rules));
            }
        }
        kb.check_formulas()?;
        Ok(kb)
    }
}
