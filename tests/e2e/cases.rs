//! Kinds of fault that other configurators are known for.

use std::os::unix::fs::symlink;

use revisor_harness::{rows_of_rules, rows_of_text, wait_for};
use revisor_rules::export::atom;
use serde_json::{Value, json};

use crate::samples::awkward_table;
use crate::{import, lines, setup, values, with_table};

const SHIRTS: &str = "size,colour S,red M,green L,blue";

#[test]
fn choices_narrow_each_other() {
    let answer = with_table(setup(), SHIRTS).ask("kb/options", json!({"size": "M"}));
    assert_eq!(
        answer,
        json!({"version": 1, "count": "1", "options": {"size": ["M"], "colour": ["green"]}, "next": null})
    );
}

#[test]
fn a_withdrawn_variant_is_not_on_offer_before_or_after_a_strong_update() {
    let daemon = with_table(setup(), "size,colour s1|s2|s3|s4|s5|s6|s7|s8,c1|c2|c3|c4|c5");
    daemon.post("kb/examples?action=withdraw", lines("size,colour s1,c1"));
    for _ in ["weak", "strong"] {
        assert_eq!(
            daemon.ask("kb/options", json!({"size": "s1"}))["options"]["colour"],
            json!(["c2", "c3", "c4", "c5"])
        );
        daemon.post("kb/strong-update", "");
    }
}

#[test]
fn the_value_zero_matches_only_itself() {
    let daemon = with_table(setup(), "n,letter 0,a 1,b");
    for (zero, letter, legal) in
        [(json!("0"), "b", false), (json!(0), "b", false), (json!(0), "a", true)]
    {
        assert_eq!(
            daemon.post("kb/check", json!({"variant": {"n": zero, "letter": letter}}).to_string())
                ["legal"],
            legal
        );
    }
}

#[test]
fn one_exclusion_takes_only_its_rows() {
    let daemon = with_table(setup(), "a,b,c a1|a2,b1|b2,c1|c2");
    assert_eq!(daemon.post("kb/examples?action=withdraw", lines("a,b,c a1,b1,*"))["variants"], "6");
}

#[test]
fn rows_with_a_removed_attribute_block_nothing_and_still_export() {
    let daemon = with_table(setup(), "a,b,c x,p,1 y,q,2");
    daemon.post("kb/examples?action=replace&table=variants&force=true", lines("a,b x,q"));
    assert_eq!(daemon.ask("kb/options", json!({}))["options"], json!({"a": ["x"], "b": ["q"]}));
    assert_eq!(daemon.rows("kb", "version=1"), rows_of_text("x,p,1 y,q,2"));
}

#[test]
fn millions_of_combinations_are_answered_exactly() {
    let daemon = setup().start();
    let differ = (0..121)
        .filter(|n| n / 11 != n % 11)
        .map(|n| format!(" v{},v{}", n / 11, n % 11))
        .collect::<String>();
    let files: Vec<_> = (0..6)
        .map(|link| (format!("t{link}.csv"), format!("a{link},a{}{differ}", link + 1)))
        .collect();
    import(
        &daemon,
        "kb",
        &files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect::<Vec<_>>(),
    )
    .exits(0);
    let answer = daemon.ask("kb/options", json!({"a3": "v0"}));
    assert_eq!(
        (&answer["count"], answer["options"]["a4"].as_array().unwrap().len()),
        (&json!("1000000"), 10)
    );
}

#[test]
fn a_value_that_several_rules_allow_stays() {
    let answer =
        with_table(setup(), "a,b a1|a2,b1 a2|a3,b1|b2").ask("kb/options", json!({"a": "a2"}));
    assert_eq!((&answer["count"], &answer["options"]["b"]), (&json!("2"), &json!(["b1", "b2"])));
}

#[test]
fn changing_an_earlier_choice_gets_a_conflict_and_repairs() {
    let answer =
        with_table(setup(), SHIRTS).ask("kb/explain", json!({"size": "S", "colour": "blue"}));
    assert_eq!(
        (&answer["conflict"], &answer["tables"]),
        (&json!(["size", "colour"]), &json!(["variants"]))
    );
    let mut repairs: Vec<String> =
        answer["repairs"].as_array().unwrap().iter().map(Value::to_string).collect();
    repairs.sort();
    assert_eq!(repairs, [r#"{"size":"L","colour":"blue"}"#, r#"{"size":"S","colour":"red"}"#]);
}

#[test]
fn no_value_is_offered_that_leads_nowhere() {
    let daemon = setup().start();
    import(
        &daemon,
        "kb",
        &[("ab.csv", "A,B x,x y,y"), ("bc.csv", "B,C x,x y,y"), ("ac.csv", "A,C x,x x,y y,x")],
    )
    .exits(0);
    assert_eq!(daemon.ask("kb/options", json!({}))["options"]["A"], json!(["x"]));
}

#[test]
fn awkward_values_survive_every_export() {
    let (daemon, (table, rows)) = (setup().start(), awkward_table());
    daemon.post("kb/examples?header_row=1", table);
    assert_eq!(daemon.rows("kb", ""), rows);
    let exported = daemon.send("GET", "kb/rules?format=csv", "").text;
    let mut cells = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(exported.as_bytes())
        .into_records();
    assert!(
        cells.all(|row| row
            .unwrap()
            .iter()
            .all(|cell| !cell.starts_with(['=', '+', '-', '@']) || cell == "-1")),
        "{exported}"
    );
    daemon.post("copy/examples", &exported);
    assert_eq!(daemon.get("copy/rules?format=json"), daemon.get("kb/rules?format=json"));
    let lists: Vec<String> = rows
        .iter()
        .map(|row| {
            format!("[{}]", row.iter().map(|value| atom(value)).collect::<Vec<_>>().join(","))
        })
        .collect();
    let goal =
        format!("sort([{}], _Rows), setof(_Row, legal(variants, _Row), _Rows)", lists.join(","));
    assert_eq!(daemon.cli(&["query", "kb", &goal]).exits(0), "true\n");
}

#[test]
fn a_byte_order_mark_does_not_corrupt_the_first_column() {
    let setup = setup();
    setup.write("table.csv", format!("\u{feff}{}", lines(SHIRTS)));
    let table = setup.cli(&["induce", "table.csv", "--json"]).json()["tables"][0].take();
    assert_eq!((&table["columns"], rows_of_rules(&table).len()), (&json!(["size", "colour"]), 3));
}

#[test]
fn duplicates_count_once_and_make_no_version() {
    let daemon = with_table(setup(), "a,b x,p x,p");
    let receipt = daemon.post("kb/examples", lines("b,a p,x"));
    assert_eq!(
        (&receipt["version"], &receipt["added"], &receipt["variants"]),
        (&json!(1), &json!("0"), &json!("1"))
    );
}

#[test]
fn a_count_does_not_overflow() {
    let daemon = setup().start();
    (0..35).for_each(|n| {
        _ = daemon
            .write(&format!("product/t{n}.csv"), lines(&format!("a{n},b{n} {0},{0}", values(2))))
    });
    daemon.cli(&["import", "kb", "product"]).exits(0);
    assert_eq!(daemon.ask("kb/options", json!({}))["count"], "1180591620717411303424");
}

#[test]
fn a_config_map_update_is_applied_once() {
    let mut daemon = with_table(setup().config("[inbox]\nrescan = '50ms'"), "a,b x,p");
    let folder = daemon.inbox("kb");
    let swap = |generation: &str, new: &str| {
        std::fs::create_dir_all(folder.join(generation)).unwrap();
        std::fs::write(folder.join(generation).join("same.csv"), lines("a,b y,p")).unwrap();
        std::fs::write(folder.join(generation).join("new.csv"), lines(new)).unwrap();
        symlink(generation, folder.join("..data_tmp")).unwrap();
        std::fs::rename(folder.join("..data_tmp"), folder.join("..data")).unwrap();
        ["same.csv", "new.csv"]
            .iter()
            .for_each(|name| _ = symlink(format!("..data/{name}"), folder.join(name)));
    };
    swap("..first", "a,b z,p");
    wait_for("both files", || daemon.version("kb") == 3);
    daemon.post("kb/examples?action=withdraw", lines("a,b y,p"));
    swap("..second", "a,b z,q");
    wait_for("the new content", || daemon.version("kb") == 5);
    daemon.post("kb/examples?action=withdraw", lines("a,b z,q"));
    daemon.restart();
    swap("..third", "a,b last,q");
    wait_for("the last content", || daemon.rows("kb", "").len() > 2);
    assert_eq!((daemon.rows("kb", ""), daemon.version("kb")), (rows_of_text("x,p z,p last,q"), 7));
    assert!(!folder.join("_done").exists());
}
