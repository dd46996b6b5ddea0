//! Refuses a change that can only be a mistake, where a doubtful one would be held.

use revisor_rules::quality::Check;
use revisor_rules::quote::quoted;
use revisor_rules::spelling::fold;
use revisor_rules::{Edit, Fault, Faults, Unknown};

use crate::api::{Cause, Problem};
use crate::reviser::history::KbHistory;
use crate::reviser::proposal::Proposal;

/// A withdrawal that is sent again is recognised for this many versions.
const RECENT_VERSIONS: u64 = 1000;

pub fn refuse_mistakes(history: &KbHistory, proposal: &Proposal) -> Result<(), Problem> {
    if proposal.cause == Cause::Import
        && history.latest.is_retired()
        && !proposal.next.plan.has_variant()
    {
        let finding = proposal.receipt.findings.iter().find(|f| f.code == Check::NoVariant);
        let cause = finding.map_or("the product has no legal variant", |f| &f.explanation);
        let tables = proposal.next.kb.legal_tables();
        let has_twins = tables
            .clone()
            .any(|own| tables.clone().filter(|other| other.has_columns(own.columns())).count() > 1);
        let hint = match proposal.next.kb.formulas().len() {
            _ if has_twins => {
                "a variant must have a row in every table, so put the rows of one table in one file, or set `table` to one name for its files in schema.toml"
            }
            0 => "a variant must have a row in every table",
            _ => "a variant must have a row in every table, and satisfy every constraint",
        };
        return Err(Fault::new(cause).hint(hint).into());
    }
    let mut faults = Faults::default();
    for Unknown { attribute, value, nearest, .. } in
        never_withdrawn(history, &proposal.revision.unknown)?
    {
        let fault = Fault::new(format!("unknown value {}, so no row has it", quoted(value)));
        let forced = if proposal.cause == Cause::Forbid {
            "forbids it all the same"
        } else {
            "passes over it"
        };
        let fault = fault.hint(format!("correct it or leave it out; `--force` {forced}"));
        faults.push(fault.column(attribute).did_you_mean(nearest.as_deref()));
    }
    Ok(faults.or(())?)
}

/// Those of a withdrawal's unknown values that did not go with a recent one. A client whose
/// reply was lost must be able to send its change again.
fn never_withdrawn<'u>(
    history: &KbHistory,
    unknown: &'u [Unknown],
) -> Result<Vec<&'u Unknown>, Problem> {
    let mut left: Vec<&Unknown> = unknown.iter().collect();
    let current = &history.latest;
    let last = current.version.0;
    let mut log = history.changes(last.saturating_sub(RECENT_VERSIONS) + 1..=last);
    while !left.is_empty()
        && let Some(change) = log.next()
    {
        for edit in change?.edits {
            let Edit::Revise { table, withdrawn, .. } = edit else { continue };
            // The table of the admitted variants goes with the last of them.
            let columns =
                current.kb.table(&table).map_or(current.kb.questions(), |table| table.columns());
            let columns =
                columns.iter().map(|id| current.kb.attribute(*id).name()).zip(&withdrawn.values);
            let gone: foldhash::HashSet<(&str, String)> = columns
                .flat_map(|(name, values)| values.iter().map(move |value| (name, fold(value))))
                .collect();
            left.retain(|unknown| !gone.contains(&(&unknown.attribute, fold(&unknown.value))));
        }
    }
    Ok(left)
}
