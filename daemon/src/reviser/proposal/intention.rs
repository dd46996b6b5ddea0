//! Turns a change, as it is asked for, into a draft.

use std::collections::BTreeSet;
use std::sync::Arc;

use revisor_rules::features::{FeatureModel, keep_constraints_of_models, keep_features_of_models};
use revisor_rules::quality::Gold;
use revisor_rules::quote::quoted;
use revisor_rules::spelling::alike;
use revisor_rules::{Draft, Edit, Fault, Faults, Formulas, Kb, Rename, Schema, Sheet};

use crate::api::Problem;
use crate::intake::folder::with_kinds;
use crate::model::{Change, State, Version};
use crate::reviser::history::KbHistory;
use crate::reviser::snapshot::Snapshot;

const GOLD_COLUMNS: [&str; 2] = ["case", "expected"];

/// What a change makes of the gold standard.
pub enum NextGold {
    /// It follows the renames.
    Kept,
    Given(Arc<Gold>),
    /// It can be read only once the new kb is known.
    Unread(Sheet),
}

pub fn draft(
    history: &KbHistory,
    current: &Snapshot,
    change: Change,
) -> Result<(Draft, NextGold), Problem> {
    let services = history.services;
    let draft = Draft::new(&current.kb, services.config.limits.kb);
    let draft = match change {
        Change::Examples { table: Some(table), .. }
            if table.is_background() && current.is_retired() =>
        {
            let fault =
                Fault::new("there is no such kb, and a background relation alone makes none");
            return Err(fault.hint("check its name, or import its tables first").into());
        }
        Change::Examples { table, action, sheet } => {
            draft.change(table.as_deref(), action, sheet)?
        }
        Change::Apply { schema, constraints, models, steps } => {
            let (schema, constraints) = with_models(&current.kb, schema, constraints, models)?;
            let draft = match constraints {
                Some(formulas) => draft.constrain(formulas)?,
                None => draft,
            };
            draft.apply(schema, steps, services.inducer)?
        }
        Change::Constraints(mut formulas) => {
            keep_constraints_of_models(&mut formulas, current.kb.formulas());
            draft.constrain(formulas)?
        }
        Change::Amend(amendments) => draft.amend(amendments)?,
        Change::Generalize(steps) => draft.generalize(steps, services.inducer)?,
        Change::AddValue { attribute, value, like } => {
            draft.add_value(&attribute, &value, &like)?
        }
        Change::Rename(Rename { value: None, to, .. })
            if current.verdicts.is_some()
                && GOLD_COLUMNS.iter().any(|own| alike(own, to.trim())) =>
        {
            return Err(Fault::new(format!(
                "the gold standard has a column {} of its own",
                quoted(&to)
            ))
            .hint("choose another name")
            .into());
        }
        Change::Rename(Rename { attribute, value, to }) => {
            draft.rename(&attribute, value.as_deref(), &to)?
        }
        Change::Schema(mut schema) => {
            keep_features_of_models(&mut schema, current.kb.schema());
            draft.declare(schema)?
        }
        Change::Remove(Some(table)) => draft.remove(Some(&table))?,
        Change::Remove(None) => return Ok((draft.remove(None)?, NextGold::Given(Arc::default()))),
        Change::Gold(sheet) => return Ok((draft, NextGold::Unread(sheet))),
        Change::Import(product) => {
            let draft = draft
                .import_kinds(product.schema, product.constraints, with_kinds(product.tables))?
                .order(&product.order)?;
            return Ok((draft, product.gold.map_or(NextGold::Kept, NextGold::Unread)));
        }
        Change::Rollback(version) => {
            let state = history.state_at(version)?;
            let draft = draft.follow_renames(&history.renames(current.version, version)?);
            return Ok((draft.restore(&state.kb), NextGold::Given(state.gold)));
        }
        Change::Revert(version) => return revert(history, current, draft, version),
    };
    Ok((draft, NextGold::Kept))
}

/// The schema and the constraints that some files come to, if they change them. The kb's other models stay.
fn with_models(
    kb: &Kb,
    mut schema: Option<Schema>,
    mut constraints: Option<Formulas>,
    models: Vec<FeatureModel>,
) -> Result<(Option<Schema>, Option<Formulas>), Faults> {
    schema.iter_mut().for_each(|given| keep_features_of_models(given, kb.schema()));
    constraints.iter_mut().for_each(|given| keep_constraints_of_models(given, kb.formulas()));
    for model in models {
        model.put_into(
            schema.get_or_insert_with(|| kb.schema().clone()),
            constraints.get_or_insert_with(|| kb.formulas().clone()),
        )?;
    }
    Ok((schema, constraints))
}

fn revert(
    history: &KbHistory,
    current: &Snapshot,
    draft: Draft,
    version: Version,
) -> Result<(Draft, NextGold), Problem> {
    let mut new = history.state_at(version)?;
    let mut old = history.state_from_zero(Version(version.0 - 1))?;
    let change = history.changes(version.0..=version.0).next().expect("it is one version")?;

    // Both states get the names that the kb has once this version's own renames are undone.
    let later = history.renames(version, current.version)?;
    let own = change.record.renamed.iter().rev();
    let undoing: Vec<Rename> = own
        .map(|rename| later.iter().fold(rename.clone(), Rename::after).inverse())
        .filter(|rename| !rename.is_idle())
        .collect();
    let mut now = current.state();
    if let Some(stuck) =
        undoing.iter().find(|rename| now.rename([Rename::clone(rename)]).is_empty())
    {
        let fault = Fault::new(format!(
            "version {version} says that {}, and that cannot be undone any more",
            stuck.inverse()
        ));
        return Err(fault.hint("the old name is in use again, or the new one has gone").into());
    }
    old.rename(change.record.renamed.iter().cloned());
    for state in [&mut old, &mut new] {
        state.rename(later.iter().chain(&undoing).cloned());
    }

    let tables: BTreeSet<&str> = change.edits.iter().filter_map(Edit::table).collect();
    let draft = draft.follow_renames(&undoing).revert(&old.kb, &new.kb, &tables)?;
    Ok((draft, reverted_gold([old, new, now])?))
}

fn reverted_gold(states: [State; 3]) -> Result<NextGold, Fault> {
    let [old, new, now] = states.map(|state| state.gold);
    if old.has_cases_of(&new) || old.has_cases_of(&now) {
        Ok(NextGold::Kept)
    } else if new.has_cases_of(&now) {
        Ok(NextGold::Given(old))
    } else {
        Err(Fault::new("the gold standard has been replaced again since")
            .hint("revert the later change first, or roll back"))
    }
}
