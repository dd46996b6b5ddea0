//! The commands that ask what a configurator would.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use revisor_rules::cell::{Cell, parse_name};
use revisor_rules::quote::quoted;
use revisor_rules::{Fault, Kb};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Done;
use super::args::{Common, Question, Subject};
use super::client::{Client, Route};
use super::input::{sending_limits, upload};
use super::print::{self, CheckedRows, Show};
use crate::api::{
    Code, Completion, Count, Dialect, Explanation, Legality, Options, Page, Problem, Provenance,
    VariantsFormat, VariantsParams, invalid_query,
};
use crate::config::Sources;
use crate::intake::Reader;
use crate::model::Chosen;
use crate::reviser::{Pace, Snapshot};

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

    /// `settings` is an object, which gets the choices too.
    fn ask<T: DeserializeOwned + Show>(
        &self,
        common: &Common,
        path: &str,
        mut settings: Value,
    ) -> Done {
        settings["choices"] = self.choices()?.into();
        common.show(&common.client()?.post::<T>(Route::of(&self.kb, path), &settings)?)
    }

    /// The product, if it is given as a path. It is never dropped, since the process ends with the answer.
    fn offline(&self, common: &Common) -> anyhow::Result<Option<&'static Snapshot>> {
        let subject = Subject { kb: self.kb.clone(), dialect: Dialect::default() };
        Ok(subject.offline(common)?.map(|snapshot| &*Box::leak(snapshot.into())))
    }

    fn chosen(&self) -> Chosen<'_> {
        Chosen(self.choices.iter().map(|(name, value)| (name.as_str(), value.into())).collect())
    }
}

/// A comma parts two names, unless a space follows it, as in `Pack, winter`.
fn names(lists: &[String]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for part in lists.iter().flat_map(|list| list.split(',')) {
        match names.last_mut().filter(|_| part.starts_with(' ')) {
            Some(name) => name.extend([",", part]),
            None => names.push(part.into()),
        }
    }
    names
}

pub fn origin(common: &Common, question: &Question) -> Done {
    question.ask::<Provenance>(common, "provenance", json!({}))
}

pub fn options(
    common: &Common,
    question: &Question,
    attributes: Option<Vec<String>>,
    alternatives: bool,
) -> Done {
    let attributes = attributes.as_deref().map(names);
    let Some(snapshot) = question.offline(common)? else {
        return question.ask::<Options>(
            common,
            "options",
            json!({ "attributes": attributes, "alternatives": alternatives }),
        );
    };
    let answer =
        snapshot.options(&question.chosen(), attributes.as_deref(), alternatives, Pace::ANY)?;
    common.show(&serde_json::from_slice::<Options>(&serde_json::to_vec(&answer)?)?)
}

pub fn explain(common: &Common, question: &Question, keep: &[String]) -> Done {
    let keep = &names(keep);
    match question.offline(common)? {
        Some(snapshot) => common.show(&snapshot.explain(
            &question.chosen(),
            keep,
            None,
            &Sources::limits()?.kb,
            Pace::ANY,
        )?),
        None => question.ask::<Explanation>(common, "explain", json!({ "keep": keep })),
    }
}

pub fn complete(common: &Common, question: &Question) -> Done {
    match question.offline(common)? {
        Some(snapshot) => common.show(&snapshot.complete(&question.chosen(), Pace::ANY)?),
        None => question.ask::<Completion>(common, "complete", json!({})),
    }
}

pub fn check(common: &Common, question: &Question, file: Option<&Path>, dialect: &Dialect) -> Done {
    let client = common.client()?;
    let route = || Route::of(&question.kb, "check");
    let Some((name, bytes)) = file.map(upload).transpose()? else {
        return common
            .show(&client.post::<Legality>(route(), &json!({ "variant": question.choices()? }))?);
    };
    let schema = super::input::schema_of(&client, &question.kb)?;
    let sheet = Reader::new(dialect, &sending_limits(), &Kb::default())
        .with_schema(&schema)
        .for_variants()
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
    let mut batch = CheckedRows { rows: sheet.row_numbers.clone(), results: Vec::new() };
    let mut rows = sheet.rows().peekable();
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
    let client = common.client()?;
    if common.json {
        return variants_as_json(&client, question, limit);
    }
    let query = json!({ "choices": question.choices()?, "limit": limit });
    let route = Route::of(&question.kb, "variants")
        .with(&VariantsParams { format: Some(VariantsFormat::Csv) });
    let response = client.send("POST", route, query.to_string().as_bytes())?;
    let header = |name: &str| {
        response
            .headers()
            .get(name)
            .and_then(|text| text.to_str().ok())
            .context("the daemon's answer is not as expected")
    };
    let count = Count(header("revisor-count")?.parse()?);
    let version = header("revisor-version")?.to_owned();

    let mut file = response.into_body().into_reader();
    let mut buffer = vec![0; 1 << 16];
    loop {
        let read = file.read(&mut buffer).context("the daemon broke off")?;
        if read == 0 {
            break;
        }
        if !print::piece(&buffer[..read])? {
            return Ok(true);
        }
    }
    if count.is_zero() {
        let page = variants_page(&client, question, None, 0)?;
        print::unknown(&page.unknown).lines().for_each(print::remark);
    }
    print::remark(format_args!(
        "{} of {count} variants, at version {version}.",
        count.clone().min(limit.into())
    ));
    Ok(!count.is_zero())
}

fn variants_page(
    client: &Client,
    question: &Question,
    after: Option<&RawValue>,
    most: usize,
) -> anyhow::Result<Page> {
    let query = json!({ "choices": question.choices()?, "limit": most.min(PAGE), "after": after });
    client.post(Route::of(&question.kb, "variants"), &query)
}

/// One page of any length, printed as its parts come.
fn variants_as_json(client: &Client, question: &Question, limit: usize) -> Done {
    let mut page = variants_page(client, question, None, limit)?;
    let has_variant = !page.count.is_zero();
    let mut text =
        format!(r#"{{"version": {}, "count": "{}", "variants": ["#, page.version, page.count.0);
    let mut printed = 0;
    loop {
        for variant in &page.variants {
            text += if printed == 0 { "\n  " } else { ",\n  " };
            text += variant.get();
            printed += 1;
        }
        if !page.more || printed == limit {
            break;
        }
        if !print::piece(std::mem::take(&mut text).as_bytes())? {
            return Ok(has_variant);
        }
        page = variants_page(
            client,
            question,
            page.variants.last().map(Box::as_ref),
            limit - printed,
        )?;
    }
    text += &format!("\n], \"more\": {}", page.more);
    if !page.unknown.is_empty() {
        text += &format!(r#", "unknown": {}"#, json!(page.unknown));
    }
    print::bytes((text + "}\n").as_bytes())?;
    Ok(has_variant)
}

pub fn query(common: &Common, kb: &str, goal: &str, limit: Option<usize>) -> Done {
    let program = String::from_utf8(common.client()?.bytes("GET", Route::of(kb, "rules"), &[])?)?;
    let mut answers = 0;
    let mut written = Ok(true);
    crate::prolog::solve(&program, goal, |answer| {
        let pairs = answer.iter();
        let is_ground = answer.is_empty();
        let line = match (common.json, is_ground) {
            (true, _) => Value::from_iter(pairs.cloned()).to_string(),
            (false, true) => "true".to_owned(),
            (false, false) => {
                pairs.map(|(name, text)| format!("{name} = {text}")).collect::<Vec<_>>().join(", ")
            }
        };
        answers += 1;
        written = print::piece((line + "\n").as_bytes());
        matches!(written, Ok(true)) && !is_ground && Some(answers) != limit
    })?;
    written?;
    if answers == 0 && !common.json {
        print::bytes(b"false\n")?;
    }
    Ok(answers > 0)
}
