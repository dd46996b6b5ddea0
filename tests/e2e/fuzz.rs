//! Mutated files and records may be refused, but must never cause a panic. `PROPTEST_CASES` sets how
//! many are tried.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use revisor::intake::{parse_schema, read_constraints, read_schema, write_constraints};
use revisor::model::State;
use revisor::store::format::Content;
use revisor::store::{Kind, Record};
use revisor_rules::export::{Export, Format};
use revisor_rules::features::FeatureModel;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::Plan;
use revisor_rules::quality::{Served, Verdicts};
use revisor_rules::{Draft, Kb, Sheet};

use crate::workbooks::{ods, ods_row};

const TOKENS: [&str; 26] = [
    "\"",
    ",",
    ";",
    "\t",
    "|",
    "*",
    "\\",
    "\n",
    "\r",
    " ",
    "\u{feff}",
    "ž",
    "[",
    "]",
    "{",
    "}",
    ":",
    "0",
    "9",
    "4294967295",
    "null",
    "[]",
    "\"a\"",
    "\"x\",",
    "'",
    "=",
];

/// One of the samples, with a few stretches replaced by tokens or by nothing.
fn mutated(samples: &'static [&'static str]) -> impl Strategy<Value = String> {
    let edit = (any::<Index>(), 0..4usize, prop::option::of(select(&TOKENS[..])));
    (select(samples), prop::collection::vec(edit, 1..5)).prop_map(|(sample, edits)| {
        edits.into_iter().fold(sample.to_owned(), |mut text, (place, length, token)| {
            let start = text.floor_char_boundary(place.index(text.len() + 1));
            text.replace_range(
                start..text.ceil_char_boundary(start + length),
                token.unwrap_or_default(),
            );
            text
        })
    })
}

/// Whatever was accepted must be fit to serve.
fn serve(State { kb, gold }: &State) {
    Verdicts::new(gold.clone(), Served { kb, plan: &Plan::of(kb).unwrap() });
    Export::new(kb, None).unwrap().to_bytes(Format::Prolog).unwrap();
}

const FILES: &[&str] = &[
    "Title\n\na,b\n\"x,1\",p|q\ny,*\n",
    "a;b;c\r\n1,5;x;\\*\r\n",
    r#"[{"a": "x", "b": [1, true]}, {"b": 2, "a": "y"}]"#,
    "a\nx\n",
];
const CELLS: &[&str] = &[
    r#"office:value="7" table:number-rows-spanned="2" table:number-columns-spanned="1" table:number-columns-repeated="1""#,
];
const SCHEMAS: &[&str] = &[
    "[attributes.a]\nvalues = [\"x\", \"y\"]\naliases = { x = [\"z\"] }\nempty = \"*\"\n[attributes.b]\nexact = true\naliases.p = [\"q\"]",
    "[attributes.c]\ntype = \"number\"\nmin = 0\nmax = 9.5\nstep = 0.5\ngroups.low = [\"0..2\"]\ndefault = 1\n[attributes.a]\nempty = \"z\"",
    "[attributes.c]\ntype = \"date\"\nmin = 2027-01-01\nmax = 2027-03-09\nassume = \"today\"\n[attributes.a]\nempty = \"z\"",
];
const CONSTRAINTS: &[&str] = &[
    "one = \"if a = x then b != \\\"q\\\"\"\n[two]\nformula = '''\na in (x, z)\n or ž'''\nmessage = 'Why'",
    "one = \"\"\"a = x \\\n  <=> b = \\u0071\"\"\"",
];
const MODELS: &[&str] = &[
    "features\n\tr {a 1, constraints [x]}\n\t\t[1..2]\n\t\t\tx // c\n\t\t\t\"y z\"\n\t\t\t\talternative\n\t\t\t\t\ta\n\t\t\t\t\tb\nconstraints\n\t(x => !a) | b <=> r",
    "c 1 a\nc 2 ž\np cnf 9 5\n-1 -2 0\n-1 -3 0 -2 -3 0\n1 2 3 -4 0\n4 0",
];
const TAXONOMIES: &[&str] = &[
    "@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n@prefix : <http://example.com/> .\n:x s:broader :g ; s:prefLabel \"X\"@en ; s:altLabel \"ex\" .\n:g s:narrower :z ; s:broader [ s:notation \"all\" ] .",
];
const RECORDS: &[&str] = &[concat!(
    r#"{"edits":[{"declare":{"attributes":{"a":{"values":["x","y"]}}}},{"define":{"name":"t","columns":["a","b"],"#,
    r#""exceptions":{"values":[["y"],["q"]],"cells":[0,0]},"rules":[[["x","y"],["p"]]],"hits":[2],"baseline":{"rules":1,"lower_bound":1,"cost":1.0},"revised":true}},"#,
    r#"{"revise":{"table":"t","withdrawn":{"values":[["x"],["p"]],"cells":[0,0]}}}],"gold":{"choices":[["a","x"]],"cases":[{"row":2,"legal":true,"choices":[0]}]}}"#
)];

#[test]
fn a_stored_gold_case_that_points_past_its_choices_is_refused() {
    let json = RECORDS[0].replace(r#""choices":[0]"#, r#""choices":[90]"#);
    let content = Record::of_json(Kind::Version.of("kb", 1), json.as_bytes()).value::<Content>();
    assert!(content.is_err_and(|error| error.to_string().contains("not listed")));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: ProptestConfig::default().cases.max(3000), ..ProptestConfig::default() })]

    #[test]
    fn table_files(text in mutated(FILES)) {
        prop_assert!(crate::files::read(text).map_or_else(|refusal| !refusal.is_empty(), |(_, rows)| !rows.is_empty()));
    }

    #[test]
    fn cells_of_a_spreadsheet(attributes in mutated(CELLS)) {
        prop_assert!(crate::files::read(ods(&ods_row(&[("007", &attributes), ("x", "")]))).map_or(true, |(_, rows)| rows.len() == 1));
    }

    #[test]
    fn schemas(text in mutated(SCHEMAS)) {
        let import = |schema| Draft::new(&Kb::default(), Default::default()).import(schema, vec![("t".into(), Sheet::of(["a", "b"], [["", "q"], ["z", "*"]]))]);
        if let Ok(draft) = parse_schema(text.as_bytes()).and_then(import) {
            let kb = draft.induced(Effort::Fast.into(), &Watch::default()).unwrap();
            prop_assert_eq!(&parse_schema(toml::to_string(kb.schema()).unwrap().as_bytes()).unwrap(), kb.schema());
            serve(&State { kb, ..State::default() });
        }
    }

    #[test]
    fn constraints(text in mutated(CONSTRAINTS)) {
        if let Ok(formulas) = read_constraints(text.as_bytes()) {
            prop_assert_eq!(&read_constraints(write_constraints(&formulas).as_bytes()).unwrap(), &formulas);
            let table = (Default::default(), "t".into(), Sheet::of(["a", "b", "ž"], [["x", "q", "yes"], ["z", "p", "no"]]));
            let draft = Draft::new(&Kb::default(), Default::default()).import_kinds(Default::default(), formulas, vec![table]);
            if let Ok(kb) = draft.and_then(|draft| draft.induced(Effort::Fast.into(), &Watch::default()).map_err(|_| Default::default())) {
                serve(&State { kb, ..State::default() });
            }
        }
    }

    #[test]
    fn feature_models(text in mutated(MODELS)) {
        let file = if text.contains("cnf") { "m.dimacs" } else { "m.uvl" };
        let (mut schema, mut formulas) = Default::default();
        if FeatureModel::read(file, &text, &Default::default()).and_then(|model| model.put_into(&mut schema, &mut formulas)).is_ok()
            && let Ok(draft) = Draft::new(&Kb::default(), Default::default()).import_kinds(schema, formulas, Vec::new())
        {
            serve(&State { kb: draft.induced(Effort::Fast.into(), &Watch::default()).unwrap(), ..State::default() });
        }
    }

    #[test]
    fn taxonomies(text in mutated(TAXONOMIES)) {
        let schema = read_schema(b"attributes.a.taxonomy = 'a.ttl'", |_| Some(text.as_bytes()));
        let import = |schema| Draft::new(&Kb::default(), Default::default()).import(schema, vec![("t".into(), Sheet::of(["a", "b"], [["*", "q"]]))]);
        if let Ok(draft) = schema.and_then(import) {
            let kb = draft.induced(Effort::Fast.into(), &Watch::default()).unwrap();
            prop_assert!(Plan::of(&kb).unwrap().has_variant());
            serve(&State { kb, ..State::default() });
        }
    }

    #[test]
    fn the_content_of_records(json in mutated(RECORDS)) {
        let record = Record::of_json(Kind::Version.of("kb", 1), json.as_bytes());
        let mut state = State::default();
        prop_assert_eq!(record.json().unwrap(), json.as_bytes());
        if record.value::<Content>().is_ok_and(|content| content.apply_to(&mut state).is_ok()) {
            serve(&state);
        }
    }

    #[test]
    fn the_bytes_of_records(place in any::<Index>(), flip in 1..=255u8, is_cut in any::<bool>()) {
        let mut record = Record::of_json(Kind::Version.of("kb", 1), RECORDS[0].as_bytes());
        let place = place.index(record.bytes.len());
        if is_cut { record.bytes.truncate(place) } else { record.bytes[place] ^= flip }
        prop_assert!(record.json().unwrap_err().to_string().contains("version 1 of kb `kb`"));
    }
}
