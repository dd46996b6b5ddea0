//! JSON with every set spelled out, one rule to a line.

use std::io::{self, Write};

use serde::Serialize;

use super::{Clauses, Export, Form};
use crate::TableKind;

pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    field(out, "{", "form", &export.form)?;
    // A reader that knows only `tables` must not take the others for lists of legal rows.
    let key = |program: &Clauses| match program.table.kind() {
        TableKind::Legal => "tables",
        TableKind::Forbidden => "forbidden",
        TableKind::Admitted | TableKind::Withdrawn => "exceptions",
    };
    for name in ["tables", "forbidden", "exceptions"] {
        let programs: Vec<&Clauses> =
            export.programs.iter().filter(|program| key(program) == name).collect();
        if name == "tables" || !programs.is_empty() {
            write!(out, ",\"{name}\":[")?;
            write_tables(export, &programs, out)?;
            write!(out, "]")?;
        }
    }
    if !export.constraints.is_empty() {
        write!(out, ",\"constraints\":{{")?;
        for (place, constraint) in export.constraints.iter().enumerate() {
            out.write_all(if place == 0 { b"\n" } else { b",\n" })?;
            serde_json::to_writer(&mut *out, constraint.name())?;
            write!(out, ":")?;
            serde_json::to_writer(&mut *out, constraint.formula())?;
        }
        write!(out, "}}")?;
    }
    if !export.kb.background().is_empty() {
        let relations = export.kb.background().iter().map(|(name, own)| (&**name, &**own));
        field(out, ",\n", "background", &std::collections::BTreeMap::from_iter(relations))?;
    }
    writeln!(out, "}}")
}

fn write_tables(export: &Export, programs: &[&Clauses], out: &mut impl Write) -> io::Result<()> {
    let kb = export.kb;
    for (place, program) in programs.iter().enumerate() {
        let table = program.table;
        field(out, if place == 0 { "\n{" } else { ",\n{" }, "name", &table.name())?;
        field(out, ",", "columns", &kb.column_names(table).collect::<Vec<_>>())?;
        if export.form == Form::Forbidden && table.kind().is_legal() {
            // Forbidden rules say what is legal only together with the domains.
            let attributes = table.columns().iter().map(|id| kb.attribute(*id));
            field(
                out,
                ",",
                "domains",
                &attributes.map(|a| a.canonical_spans(a.domain())).collect::<Vec<_>>(),
            )?;
        }
        field(out, ",", "lower_bound", &program.lower_bound)?;
        for (name, rules) in [("exceptions", &program.exceptions), ("rules", &program.rules)] {
            write!(out, ",\n \"{name}\":[")?;
            for (place, rule) in rules.iter().enumerate() {
                out.write_all(if place == 0 { b"\n  " } else { b",\n  " })?;
                serde_json::to_writer(&mut *out, &kb.spelled(table, rule))?;
            }
            write!(out, "]")?;
        }
        write!(out, "}}")?;
    }
    Ok(())
}

fn field(out: &mut impl Write, before: &str, name: &str, value: &impl Serialize) -> io::Result<()> {
    write!(out, "{before}\"{name}\":")?;
    Ok(serde_json::to_writer(out, value)?)
}
