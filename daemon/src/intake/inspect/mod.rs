//! Shows how a folder would be read, and drafts the settings that it seems to need.

mod proposed;

use revisor_rules::TextRow;
use revisor_rules::cell::parse_name;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::Planner;
use revisor_rules::spelling::alike;
use revisor_rules::{Fault, Faults, Kb, TableKind};

use self::proposed::ProposedSchema;
use super::archive::content;
use super::folder::{Folder, table_of};
use super::reader::Found;
use super::{Reader, SCHEMA};
use crate::api::{
    Count, Dialect, InspectedAttribute, InspectedRelation, InspectedTable, Inspection, Problem,
};
use crate::config::Limits;

/// One setting may bring the need for the next to light: parts, then pairs or a matrix, then columns, then cells.
const ROUNDS: usize = 6;
const SAMPLE_LINES: usize = 5;
const SAMPLE_VALUES: usize = 12;

pub fn inspect(folder: &Folder, dialect: &Dialect, limits: &Limits) -> Result<Inspection, Faults> {
    folder.schema()?;
    let mut proposed = ProposedSchema::new(content(&folder.0, SCHEMA))?;
    let mut folder = folder.clone();
    // A cross table or an export may be wider than any table until it has its settings.
    let wide = limits.for_whole_variants();
    let kb = Kb::default();
    let mut tables = Vec::new();
    for round in 0..=ROUNDS {
        let schema = folder.schema()?;
        let reader = Reader::new(dialect, &wide, &kb).with_schema(&schema);
        let contents = folder.contents(reader);
        let advice = contents.advice(reader);
        tables = contents.tables;
        if round == ROUNDS || !proposed.take(advice, &tables, &schema) {
            break;
        }
        folder.set_schema(proposed.text());
    }
    proposed.keep_question_order(&tables);
    proposed.take_dialect(dialect);
    folder.set_schema(proposed.text());

    let mut inspection = Inspection {
        tables: described(&tables, &folder.table_files()),
        schema: proposed.text(),
        reasons: proposed.reasons,
        ..Inspection::default()
    };
    if let Err(problem) = count(&folder, dialect, limits, &mut inspection) {
        inspection.faults = match problem.faults.is_empty() {
            true => vec![Fault::new(problem.detail)],
            false => problem.faults.iter().cloned().collect(),
        };
    }
    Ok(inspection)
}

impl Folder {
    fn set_schema(&mut self, text: String) {
        self.0.retain(|(name, _)| !name.eq_ignore_ascii_case(SCHEMA));
        self.0.push((SCHEMA.to_owned(), text.into()));
    }
}

fn described(found: &[Found], files: &[&str]) -> Vec<InspectedTable> {
    let mut tables = Vec::<InspectedTable>::new();
    for found in found {
        let Found { sheet, .. } = found;
        let name =
            table_of(found, files).map_or(found.pattern().to_owned(), |name| name.to_string());
        let line = |(_, cells): (u32, &[u32])| {
            let texts =
                sheet.columns.iter().zip(cells).map(|(column, text)| &column.texts[*text as usize]);
            texts.map(|text| text.trim().chars().take(80).collect()).collect()
        };
        let place =
            tables.iter().position(|table| alike(&table.name, &name)).unwrap_or_else(|| {
                tables.push(InspectedTable {
                    kind: TableKind::of_name(&name),
                    name,
                    files: Vec::new(),
                    columns: sheet.columns.iter().map(|column| parse_name(&column.name)).collect(),
                    lines: 0,
                    rows: None,
                    sample: sheet.rows().take(SAMPLE_LINES).map(line).collect(),
                });
                tables.len() - 1
            });
        tables[place].files.push(found.pattern().to_owned());
        tables[place].lines += sheet.len();
    }
    tables
}

/// Adds what only the whole product tells.
fn count(
    folder: &Folder,
    dialect: &Dialect,
    limits: &Limits,
    inspection: &mut Inspection,
) -> Result<(), Problem> {
    let (state, notes) = folder.state(dialect, limits, Effort::Fast.into(), &Watch::default())?;
    let kb = &state.kb;
    inspection.notes = notes;
    for (name, relation) in kb.background() {
        let texts = |row: &TextRow| row.iter().map(ToString::to_string).collect();
        inspection.background.push(InspectedRelation {
            name: name.to_string(),
            columns: relation.columns.clone(),
            rows: relation.rows.len(),
            sample: relation.rows.iter().take(SAMPLE_LINES).map(texts).collect(),
        });
    }
    for own in &mut inspection.tables {
        if let Some(table) = kb.table(&own.name) {
            own.kind = table.kind();
            own.rows = Some(Count(table.row_count().clone()));
        }
    }
    for attribute in kb.questions().iter().map(|id| kb.attribute(*id)) {
        let spans = attribute.spans(attribute.domain()).into_iter();
        inspection.attributes.push(InspectedAttribute {
            name: attribute.name().to_owned(),
            count: attribute.domain().len(),
            sample: spans.take(SAMPLE_VALUES).map(String::from).collect(),
        });
    }
    let plan = Planner::new(limits.kb.plan_nodes).compile(kb)?;
    inspection.variants = Some(Count(plan.count().clone()));
    if !plan.has_variant() {
        let hint = "a variant needs a row in every table, so see to the attributes that they share";
        inspection.faults.push(Fault::new("the product has no legal variant").hint(hint));
    }
    Ok(())
}
