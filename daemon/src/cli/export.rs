//! Printing rules, from files or from a daemon.

use std::path::Path;

use anyhow::{Context, ensure};
use revisor_rules::export::{Form, Format};
use revisor_rules::induce::Effort;
use revisor_rules::{BACKGROUND, Inducer, TableKind};

use super::args::{Common, Output};
use super::client::Route;
use super::input::{load, sending_limits};
use super::{Done, print};
use crate::api::{Dialect, Problem, RulesParams, Status, VersionParams};
use crate::intake::folder::Folder;
use crate::intake::{
    CONSTRAINTS, ORDER, SCHEMA, intent, is_table_file, write_constraints, write_order,
};
use crate::model::Target;

const GOLD: &str = "gold.csv";

impl Output {
    fn params(&self, common: &Common) -> RulesParams {
        RulesParams {
            format: self.rules.format.or(common.json.then_some(Format::Json)),
            ..self.rules.clone()
        }
    }

    /// `rules` prints what some parameters ask for.
    fn write_folder(
        &self,
        dir: &Path,
        tables: &[(String, TableKind)],
        background: Vec<String>,
        [schema, constraints, order, gold]: [Vec<u8>; 4],
        rules: impl Fn(RulesParams) -> anyhow::Result<Vec<u8>>,
    ) -> Done {
        ensure!(
            self.rules.format.is_none_or(|format| format == Format::Csv),
            "--out writes CSV; redirect the output for another format"
        );
        ensure!(
            self.rules.form != Some(Form::Forbidden),
            "--out writes a folder for `import`, which reads legal rows; leave out `--form forbidden`, or `--out`"
        );
        ensure!(crate::host::files::is_vacant(dir), "{} is not empty", dir.display());
        let csv = |(table, kind): &(String, TableKind)| {
            let params = RulesParams {
                format: Some(Format::Csv),
                table: Some(table.clone()),
                ..self.rules.clone()
            };
            let table = crate::model::Name::new(table).map_err(Problem::from)?;
            Ok((intent::file_of(&table, *kind), rules(params)?))
        };
        let mut files: Vec<(String, Vec<u8>)> =
            tables.iter().map(csv).collect::<anyhow::Result<_>>()?;
        let others = [(SCHEMA, schema), (CONSTRAINTS, constraints), (ORDER, order), (GOLD, gold)];
        let others =
            others.into_iter().filter(|(name, bytes)| *name == SCHEMA || !bytes.is_empty());
        files.extend(others.map(|(name, bytes)| (name.to_owned(), bytes)));
        for name in &background {
            let table = Some(Target::background(name).map_err(Problem::from)?.to_string());
            let file = intent::file_of(name, TableKind::Legal);
            files.push((
                format!("{BACKGROUND}/{file}"),
                rules(RulesParams { table, ..RulesParams::default() })?,
            ));
        }
        // The settings for the files that made the product must not act on these.
        if !Folder::of_files(files.clone()).is_literal(&sending_limits()) {
            for (name, _) in files.iter_mut().filter(|(name, _)| is_table_file(name)) {
                *name = intent::as_plain(name);
            }
        }
        let inmost = if background.is_empty() { dir.to_owned() } else { dir.join(BACKGROUND) };
        std::fs::create_dir_all(inmost)
            .with_context(|| format!("cannot make {}", dir.display()))?;
        files.iter().try_for_each(|(name, bytes)| std::fs::write(dir.join(name), bytes))?;
        let mut written = vec![print::counted(tables.len(), "table")];
        written.extend(files.drain(tables.len()..).map(|(name, _)| name));
        let last = written.pop().unwrap_or_default();
        print::bytes(
            format!("Wrote {} and {last} to {}.\n", written.join(", "), dir.display()).as_bytes(),
        )
    }
}

pub fn induce(
    common: &Common,
    path: &Path,
    effort: Effort,
    factor: bool,
    output: Output,
    dialect: &Dialect,
) -> Done {
    let compacts = output.out.is_none() && output.params(common).has_programs();
    let inducer = Inducer { compacts, ..effort.into() };
    // The process is about to end, and freeing a large kb would only delay that.
    let mut state = std::mem::ManuallyDrop::new(load(path, dialect, inducer)?);
    if factor {
        state.kb = state.kb.factored(effort, &Default::default()).map_err(Problem::from)?;
    }
    let kb = &state.kb;
    let rules = |params: RulesParams| Ok(params.print(kb, effort).map_err(Problem::from)?);
    let Some(dir) = &output.out else { return print::bytes(&rules(output.params(common))?) };
    let tables: Vec<_> = kb.tables().map(|table| (table.name().to_owned(), table.kind())).collect();
    output.write_folder(
        dir,
        &tables,
        kb.background().keys().map(ToString::to_string).collect(),
        [
            toml::to_string(kb.schema())?.into(),
            write_constraints(kb.formulas()).into(),
            write_order(kb).into(),
            state.gold.to_csv(kb),
        ],
        rules,
    )
}

pub fn export(common: &Common, kb: &str, version: Option<u64>, output: Output) -> Done {
    #[derive(serde::Deserialize)]
    struct Rules {
        tables: Vec<Named>,
        #[serde(default)]
        forbidden: Vec<Named>,
        #[serde(default)]
        exceptions: Vec<Named>,
        #[serde(default)]
        background: std::collections::BTreeMap<String, serde::de::IgnoredAny>,
    }
    #[derive(serde::Deserialize)]
    struct Named {
        name: String,
    }
    let client = common.client()?;
    let route = |params, version| Route::of(kb, "rules").with(&RulesParams { version, ..params });
    let Some(dir) = &output.out else {
        return print::bytes(&client.bytes("GET", route(output.params(common), version), &[])?);
    };
    // All files must be of one version, whatever happens to the kb meanwhile.
    let version = Some(version.map_or_else(
        || client.get::<Status>(Route::of(kb, "")).map(|status| status.version.0),
        Ok,
    )?);
    let all: Rules = client.get(route(
        RulesParams { format: Some(Format::Json), ..RulesParams::default() },
        version,
    ))?;
    let legal = all.tables.into_iter().map(|table| (table.name, TableKind::Legal));
    let others = all
        .forbidden
        .iter()
        .chain(&all.exceptions)
        .map(|table| (table.name.clone(), TableKind::of_name(&table.name)));
    let tables: Vec<_> = legal.chain(others).collect();
    let file =
        |path| client.bytes("GET", Route::of(kb, path).with(&VersionParams { version }), &[]);
    output.write_folder(
        dir,
        &tables,
        all.background.into_keys().collect(),
        [file("schema")?, file("constraints")?, file("order")?, file("gold")?],
        |params| client.bytes("GET", route(params, version), &[]),
    )
}
