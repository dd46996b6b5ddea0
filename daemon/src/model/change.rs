//! A change as it is asked for.

use revisor_rules::features::FeatureModel;
use revisor_rules::{Action, Amendments, Formulas, Rename, Schema, Sheet, Step, ValueOrder};

use super::{Target, Version};

#[derive(Clone, Debug)]
pub enum Change {
    Examples {
        table: Option<Target>,
        action: Action,
        sheet: Sheet,
    },
    Import(Product),
    /// Several files as one version.
    Apply {
        schema: Option<Schema>,
        constraints: Option<Formulas>,
        models: Vec<FeatureModel>,
        steps: Vec<Step>,
    },
    /// The rows that explain some examples.
    Generalize(Vec<Step>),
    AddValue {
        attribute: String,
        value: String,
        like: String,
    },
    Rename(Rename),
    Schema(Schema),
    Constraints(Formulas),
    /// Some constraints, beside the others.
    Amend(Amendments),
    Gold(Sheet),
    /// One table, or all.
    Remove(Option<Target>),
    Rollback(Version),
    Revert(Version),
}

impl Change {
    /// Whether it says all that some part of the kb is to be, and so undoes whatever it does not know of.
    pub fn restates(&self) -> bool {
        match self {
            Self::Examples { action, .. } => *action == Action::Replace,
            Self::Apply { schema, constraints, models, steps } => {
                schema.is_some()
                    || !models.is_empty()
                    || constraints.is_some()
                    || steps.iter().any(|step| step.action == Action::Replace)
            }
            Self::Import(_)
            | Self::Schema(_)
            | Self::Constraints(_)
            | Self::Gold(_)
            | Self::Rollback(_) => true,
            Self::Generalize(_)
            | Self::Amend(_)
            | Self::AddValue { .. }
            | Self::Rename(_)
            | Self::Remove(_)
            | Self::Revert(_) => false,
        }
    }
}

/// What a folder holds.
#[derive(Clone, Debug, Default)]
pub struct Product {
    pub schema: Schema,
    pub constraints: Formulas,
    /// Those of one name are united.
    pub tables: Vec<(String, Sheet)>,
    pub gold: Option<Sheet>,
    pub order: ValueOrder,
}
