//! The commands that ask what a configurator would.

use std::io::Write;
use std::path::Path;

use anyhow::ensure;
use revisor_rules::cell::{self, Cell, parse_name};
use revisor_rules::quote::quoted;
use revisor_rules::{Fault, Kb};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Done;
use super::args::{Common, Question};
use super::client::Route;
use super::input::{sending_limits, upload};
use super::print::{self, Batch, Show};
use crate::api::{Code, Legality, Page, Problem, invalid_query};
use crate::intake::{Dialect, Reader};

/// So many variants go in one request.
const PAGE: usize = 1000;

impl Question {
    fn choices(&self) -> anyhow::Result<Map<String, Value>> {
        let mut choices = Map::new();
        for (name, value) in &self.choices {
            let other = choices.insert(name.clone(), value.as_str().into());
            ensure!(
                other.is_none_or(|other| other == **value),
                "{} is given two values",
                quoted(name)
            );
        }
        Ok(choices)
    }

    pub fn ask<T: DeserializeOwned + Show>(
        &self,
        common: &Common,
        path: &str,
        switch: Option<(&str, bool)>,
    ) -> Done {
        let mut body = json!({ "choices": self.choices()? });
        switch.inspect(|(name, is_on)| body[name] = (*is_on).into());
        common.show(&common.client()?.post::<T>(Route::of(&self.kb, path), &body)?)
    }
}

pub fn check(common: &Common, question: &Question, file: Option<&Path>, dialect: &Dialect) -> Done {
    let (client, route) = (common.client()?, || Route::of(&question.kb, "check"));
    let Some((name, bytes)) = file.map(upload).transpose()? else {
        return common
            .show(&client.post::<Legality>(route(), &json!({ "variant": question.choices()? }))?);
    };
    let sheet = Reader { dialect, limits: &sending_limits(), kb: &Kb::default() }
        .read(name.as_deref(), &bytes)
        // Exit status 1 would say that a variant is illegal.
        .map_err(|faults| Code::InvalidQuery.for_faults(faults))?;
    let variant = |(row, cells): (u32, &[u32])| {
        let value = |(column, text): (&revisor_rules::Column, &u32)| match Cell::parse(
            &column.texts[*text as usize],
        ) {
            Ok(Cell::Values(values)) if values.len() == 1 => {
                Ok((parse_name(&column.name), values[0].as_ref().into()))
            }
            _ => {
                let fault = Fault::new("a variant needs exactly one value in each cell");
                Err(invalid_query(
                    fault.row(row.into()).column(&column.name).hint("write a row for each variant"),
                ))
            }
        };
        sheet.columns.iter().zip(cells).map(value).collect::<Result<Map<String, Value>, Problem>>()
    };
    let (mut batch, mut rows) =
        (Batch { rows: sheet.row_numbers.clone(), results: Vec::new() }, sheet.rows().peekable());
    while rows.peek().is_some() {
        let variants: Vec<_> = rows.by_ref().take(PAGE).map(variant).collect::<Result<_, _>>()?;
        let answer: Legality = client.post(route(), &json!({ "variants": variants }))?;
        batch.results.extend(
            answer
                .results
                .into_iter()
                .flatten()
                .map(|result| Legality { version: answer.version, ..result }),
        );
    }
    common.show(&batch)
}

pub fn variants(common: &Common, question: &Question, limit: usize) -> Done {
    let (client, choices) = (common.client()?, question.choices()?);
    let page = |after: Option<&crate::api::Variant>, left: usize| {
        client.post::<Page>(
            Route::of(&question.kb, "variants"),
            &json!({ "choices": choices, "limit": left.min(PAGE), "after": after }),
        )
    };
    let mut all = page(None, limit)?;
    while all.more && all.variants.len() < limit {
        let mut next = page(all.variants.last(), limit - all.variants.len())?;
        all.variants.append(&mut next.variants);
        all.more = next.more;
    }
    if common.json {
        return print::json(&all).map(|_| !all.count.is_zero());
    }
    if let Some(first) = all.variants.first() {
        let rows: Vec<_> =
            all.variants.iter().map(|variant| print::cells(variant.values())).collect();
        print::bytes(&cell::to_csv(first.keys().map(String::as_str), &rows))?;
    }
    eprint!("{}", print::unknown(&all.unknown));
    eprintln!("{} of {} variants, at version {}.", all.variants.len(), all.count, all.version);
    Ok(!all.count.is_zero())
}

pub fn query(common: &Common, kb: &str, goal: &str, limit: Option<usize>) -> Done {
    let program = String::from_utf8(common.client()?.bytes("GET", Route::of(kb, "rules"), &[])?)?;
    let (mut answers, mut written) = (0, Ok(()));
    crate::prolog::solve(&program, goal, |answer| {
        let (pairs, is_ground) = (answer.iter(), answer.is_empty());
        let line = match (common.json, is_ground) {
            (true, _) => Value::from_iter(pairs.cloned()).to_string(),
            (false, true) => "true".to_owned(),
            (false, false) => {
                pairs.map(|(name, text)| format!("{name} = {text}")).collect::<Vec<_>>().join(", ")
            }
        };
        (answers, written) = (answers + 1, writeln!(std::io::stdout(), "{line}"));
        written.is_ok() && !is_ground && Some(answers) != limit
    })?;
    written?;
    if answers == 0 && !common.json {
        print::bytes(b"false\n")?;
    }
    Ok(answers > 0)
}
