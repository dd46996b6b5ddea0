//! JSON with every set spelled out, one rule to a line.

use std::io::{self, Write};

use serde::Serialize;

use super::{Export, Form};

pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    let kb = export.kb;
    field(out, "{", "form", &export.form)?;
    write!(out, ",\"tables\":[")?;
    for (place, program) in export.programs.iter().enumerate() {
        let table = program.table;
        field(out, if place == 0 { "\n{" } else { ",\n{" }, "name", &table.name())?;
        field(out, ",", "columns", &kb.column_names(table).collect::<Vec<_>>())?;
        if export.form == Form::Forbidden {
            // Forbidden rules say what is legal only together with the domains.
            let attributes = table.columns().iter().map(|id| kb.attribute(*id));
            field(
                out,
                ",",
                "domains",
                &attributes.map(|a| a.texts(a.domain())).collect::<Vec<_>>(),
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
    writeln!(out, "]}}")
}

fn field(out: &mut impl Write, before: &str, name: &str, value: &impl Serialize) -> io::Result<()> {
    write!(out, "{before}\"{name}\":")?;
    Ok(serde_json::to_writer(out, value)?)
}
