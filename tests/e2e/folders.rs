//! The same folder gives the same product, and an export reads back as the product that it is of.

use fastrand::Rng;
use revisor::api::Dialect;
use revisor::config::Limits;
use revisor::intake::folder::Folder;
use revisor_harness::{Daemon, csv, rows_of_rules, rows_of_text};
use revisor_rules::cell::Cell;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::{Draft, Kb};
use serde_json::{Value, json};

use crate::samples::{AWKWARD, zip};
use crate::{assert_has, import, lines, setup, with_table};

type Files = Vec<(String, Vec<u8>)>;

const NAMES: [[&str; 2]; 4] =
    [["cooling", "Cooling"], ["power", "POWER"], ["band", "band"], ["case", "expected"]];
const VALUES: [&str; 8] = ["air", "Air", "forced air", "water", "WATER", "1.5", "1.50", "oil"];
const DECLARATIONS: [&str; 5] = [
    "aliases.air = ['forced air']",
    "aliases.'forced air' = ['air']",
    "exact = true",
    "values = ['WATER', 'Air', 'forced air', 'oil', '1.5']\naliases.'1.5' = ['1.50']",
    "empty = '*'",
];

fn random_schema(rng: &mut Rng) -> String {
    let mut schema = String::new();
    for names in rng.choose_multiple(NAMES, 2).into_iter().take(rng.usize(..3)) {
        let name = rng.choice(names).unwrap();
        schema += &format!("[attributes.{name}]\n{}\n", rng.choice(DECLARATIONS).unwrap());
    }
    schema
}

fn random_table(rng: &mut Rng, values: &[&str]) -> Vec<u8> {
    let width = rng.usize(1..=3);
    let mut header: Vec<&str> =
        rng.choose_multiple(NAMES, width).iter().map(|names| names[rng.usize(..2)]).collect();
    rng.shuffle(&mut header);
    let columns: Vec<Vec<&str>> =
        header.iter().map(|_| rng.choose_multiple(values.iter().copied(), 2)).collect();
    let rows = rng.usize(1..5);
    let mut cell = |values: &Vec<&str>| match rng.usize(..8) {
        0 => "*".to_owned(),
        _ => Cell::write([*rng.choice(values).unwrap()]),
    };
    let rows: Vec<Vec<String>> =
        (0..rows).map(|_| columns.iter().map(&mut cell).collect()).collect();
    csv(&header, rows)
}

fn random_folder(rng: &mut Rng) -> Files {
    let mut files = vec![("schema.toml".to_owned(), random_schema(rng).into_bytes())];
    for names in [["heat.csv", "Heat.csv"], ["range.csv", "supply.csv"]] {
        files.push((rng.choice(names).unwrap().to_owned(), random_table(rng, &VALUES)));
    }
    files
}

fn imported(kb: &Kb, files: &Files) -> Option<Kb> {
    let limits = Limits::default();
    let files: Vec<(&str, &[u8])> = files.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
    let product =
        Folder::from_zip(&zip(&files), &limits).unwrap().read(&Dialect::default(), &limits).ok()?;
    let draft = Draft::new(kb, limits.kb).import(product.schema, product.tables).ok()?;
    Some(draft.induced(Effort::Fast.into(), &Watch::default()).unwrap())
}

/// All that a client can see of a kb, but for the grouping of its rows into rules.
fn content(kb: &Kb) -> Value {
    let attributes = kb.questions().iter().map(|id| kb.attribute(*id));
    let table = |table: &revisor_rules::Table| {
        let rows: std::collections::BTreeSet<_> =
            table.rows().map(|row| kb.row_texts(table, row)).collect();
        json!([table.name(), Vec::from_iter(kb.column_names(table)), rows])
    };
    json!({
        "attributes": Vec::from_iter(attributes.map(|a| json!([a.name(), a.texts(a.domain())]))),
        "tables": Vec::from_iter(kb.tables().map(table)),
        "schema": kb.schema(),
    })
}

#[test]
fn a_folder_gives_the_same_product_whatever_the_kb_held() {
    let mut accepted = 0;
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let mut kb = Kb::default();
        for _ in 0..12 {
            let folder = random_folder(&mut rng);
            let next = imported(&kb, &folder);
            let fresh = imported(&Kb::default(), &folder);
            assert_eq!(next.as_ref().map(content), fresh.as_ref().map(content), "seed {seed}");
            accepted += usize::from(next.is_some());
            kb = next.unwrap_or(kb);
        }
    }
    assert!(accepted > 300, "{accepted}");
}

fn served(daemon: &Daemon, kb: &str) -> Value {
    let rules = daemon.get(&format!("{kb}/rules?format=json"));
    let tables = rules["tables"].as_array().unwrap().iter();
    json!({
        "tables": Vec::from_iter(tables.map(|t| json!([t["name"], t["columns"], rows_of_rules(t)]))),
        "attributes": daemon.get(&format!("{kb}/attributes"))["attributes"],
        "schema": daemon.send("GET", &format!("{kb}/schema"), "").text,
        "score": daemon.get(kb)["score"],
    })
}

#[test]
fn an_export_reads_back_as_the_same_product_whatever_its_tables_are_called() {
    const TABLES: [&str; 13] = [
        "illegal",
        "d.(1)",
        "e.add",
        "readme",
        "Gold",
        "schema",
        "old_delete",
        "x.table",
        "x.forbidden",
        "a.withdraw",
        "b.tmp",
        "c.csv",
        "d.",
    ];
    let daemon = setup().start();
    let mut accepted = 0;
    for seed in 0..24 {
        let mut rng = Rng::with_seed(seed);
        let values: &[&str] = if seed % 2 == 0 { &AWKWARD } else { &VALUES };
        let kb = format!("kb{seed}");
        // Some of these are refused, and leave the kb as it is.
        for turn in 0..3 {
            let table = TABLES[(3 * seed as usize + turn) % TABLES.len()];
            daemon.send(
                "POST",
                &format!("{kb}/examples?force&table={table}"),
                random_table(&mut rng, values),
            );
            daemon.send("PUT", &format!("{kb}/schema?force"), random_schema(&mut rng));
        }
        let case = Cell::write([*rng.choice(values).unwrap()]);
        let gold = csv(&["band", "expected"], [[&*case, "legal"], ["", "illegal"]]);
        daemon.send("PUT", &format!("{kb}/gold?force"), gold);

        daemon.cli(&["export", &kb, "--out", &kb]).exits(0);
        if daemon.cli(&["import", "copy", &kb, "--force"]).code == 0 {
            assert_eq!(served(&daemon, "copy"), served(&daemon, &kb), "seed {seed}");
            daemon.send("DELETE", "copy", "").is(200);
            assert_eq!(
                daemon.cli(&["import", &kb, &kb, "--json"]).json()["changed"],
                false,
                "seed {seed}"
            );
            accepted += 1;
        }
    }
    assert!(accepted >= 22, "{accepted}");
}

#[test]
fn the_forbidden_form_is_never_read_as_legal_rows() {
    let daemon = with_table(setup(), "a,b x,p y,q");
    daemon.cli(&["export", "kb", "--form", "forbidden", "--out", "all"]).exits(2);
    let file = daemon.cli(&["export", "kb", "--form", "forbidden", "--format", "csv"]).exits(0);
    daemon.write("folder/t.csv", file);
    for command in [["add", "kb", "folder/t.csv"], ["import", "copy", "folder"]] {
        assert_has(&daemon.cli(&command).exits(1), &["combinations that are not legal"]);
    }
}

#[test]
fn a_schema_respells_the_rows_that_came_before_it() {
    let daemon = setup().start();
    daemon.post("kb/examples", "cooling,power\nair,1\nforced air,2\nwater,3\nwater,4\nwater,5");
    let schema = "[attributes.cooling]\nvalues = ['air', 'Water']\naliases.air = ['forced air']";
    daemon.send("PUT", "kb/schema?force", schema).is(200);
    assert_eq!(daemon.rows("kb", ""), rows_of_text("air,1 air,2 Water,3 Water,4 Water,5"));
}

#[test]
fn another_order_of_columns_is_no_difference_in_rows() {
    let daemon = setup().start();
    import(&daemon, "kb", &[("t.csv", "a,b 1,x 2,y")]).exits(0);
    daemon.post("kb/examples", lines("a,b 3,x"));
    daemon.post("kb/import?force", zip(&[("t.csv", b"b,a\nx,1|3\ny,2\nz,2")]));
    let diff = &daemon.get("kb/diff?from=2")["tables"][0];
    assert_eq!(diff["fate"], "reordered");
    assert_eq!(diff["added"]["rules"], json!([[["z"], ["2"]]]));
    assert_eq!(diff["withdrawn"]["rows"], "0");
    let origin = daemon.ask("kb/provenance", json!({"a": "3", "b": "x"}));
    assert_eq!(origin["rows"][0]["brought_by"]["version"], 2);
}

#[test]
fn a_file_that_may_or_may_not_be_a_table_is_refused() {
    let daemon = setup().start();
    for (name, cause) in [
        ("readme.csv", "notes or a table"),
        ("t (1).csv", "a copy of `t.csv`"),
        ("t - Copy.csv", "a copy of"),
        ("t.add.csv", "for the inbox"),
        ("seat.cvs", "cannot be read"),
        ("seat.xlsb", "cannot be read"),
    ] {
        assert_has(
            &import(&daemon, "kb", &[("t.csv", "a x"), (name, "a x")]).exits(1),
            &[name, cause],
        );
    }
}
