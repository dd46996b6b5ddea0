//! A change as it is asked for.

use revisor_rules::{Action, Schema, Sheet};

use super::{Name, Version};

#[derive(Clone, Debug)]
pub enum Change {
    Examples {
        table: Option<Name>,
        action: Action,
        sheet: Sheet,
    },
    Import(Product),
    Schema(Schema),
    Gold(Sheet),
    /// One table, or all.
    Remove(Option<Name>),
    Rollback(Version),
}

/// What a folder holds.
#[derive(Clone, Debug, Default)]
pub struct Product {
    pub schema: Schema,
    pub tables: Vec<(String, Sheet)>,
    pub gold: Option<Sheet>,
}
