//! Invented relations are named for what they say.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Relation, Role};
use crate::spelling::fold;
use crate::{Kb, Table};

const NAME_BYTES: usize = 80;
/// A name lists at most this many columns.
const NAMED_COLUMNS: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Invented {
    pub name: String,
    pub columns: Vec<String>,
    pub clauses: usize,
}

/// Gives each name once.
#[derive(Default)]
pub(crate) struct Namer(foldhash::HashSet<String>);

impl Namer {
    pub fn reserve(&mut self, name: &str) {
        self.0.insert(fold(name));
    }

    /// Such as `region_of_zone`, `size_for_family` and `zone_family`.
    pub fn name(&mut self, kb: &Kb, table: &Table, role: Role, columns: &[usize]) -> String {
        let word = |name: &str| {
            let folded = fold(name);
            Vec::from_iter(
                folded.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()),
            )
            .join("_")
        };
        let words = Vec::from_iter(
            columns.iter().map(|column| word(kb.attribute(table.columns()[*column]).name())),
        );
        let (last, keys) = words.split_last().expect("a relation has a column");
        let name = match role {
            Role::Function if !keys.is_empty() => format!("{last}_of_{}", keys.join("_")),
            Role::Choice if !keys.is_empty() => format!("{last}_for_{}", keys.join("_")),
            _ if words.len() <= NAMED_COLUMNS => words.join("_"),
            _ => format!("{}_and_{}_more", words[..2].join("_"), words.len() - 2),
        };
        let name = name[..name.floor_char_boundary(NAME_BYTES)].trim_matches('_');
        let name = if name.is_empty() { "part" } else { name };
        let mut names =
            [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
        names.find(|name| self.0.insert(name.clone())).expect("the numbers do not end")
    }
}

impl Kb {
    /// By table, the relations that its program has invented. No two of the kb share a name.
    pub fn invented(&self) -> BTreeMap<&str, Vec<Invented>> {
        let mut namer = Namer::default();
        self.background().keys().for_each(|name| namer.reserve(name));
        let mut all = BTreeMap::new();
        for table in self.tables() {
            let Some(program) = table.compact() else { continue };
            let invented = |Relation { role, columns, clauses }: &Relation| Invented {
                name: namer.name(self, table, *role, columns),
                columns: columns
                    .iter()
                    .map(|column| self.attribute(table.columns()[*column]).name().to_owned())
                    .collect(),
                clauses: clauses.len(),
            };
            all.insert(table.name(), program.relations[1..].iter().map(invented).collect());
        }
        all
    }
}
