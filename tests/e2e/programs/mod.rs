//! Programs: their forms, their background, and tables that are made of them.

mod model;

use std::collections::BTreeSet;

use revisor::prolog::solve;
use revisor_harness::{Daemon, chess};
use revisor_rules::export::atom;
use serde_json::{Value, json};

use crate::{assert_has, import, lines, setup, with_table};

fn answers(program: &str, goal: &str) -> Vec<String> {
    let mut all = Vec::new();
    solve(program, goal, |answer| (all.push(answer[0].1.clone()), true).1).unwrap();
    all
}

/// The program of a table `t`, with the interpreter that counts.
fn counting(program: &str) -> String {
    let counted = ["allows/2", "excludes/2", "derives/2", "relation/1"];
    counted.map(|name| format!(":- dynamic({name}).\n")).concat()
        + program
        + include_str!("counting.pl")
}

/// A made-up list in which the zone tells the region, and the family the processor.
fn servers() -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let all = (0..24).flat_map(|zone| (0..30).map(move |family| (zone, family)));
    let offered = all.filter(|(zone, family)| (zone + family) % 3 > 0 && (*zone > 1 || rng.bool()));
    let rows =
        offered.map(|(zone, family)| format!(" r{},z{zone},f{family},p{}", zone / 3, family / 5));
    format!("region,zone,family,processor{}", String::from_iter(rows))
}

/// Shelves in a row, whose heights differ by at most one step, and that relation.
fn shelves() -> Daemon {
    let pairs = (0..10u32).flat_map(|a| (0..10).map(move |b| (a, b)));
    let pairs = Vec::from_iter(pairs.filter(|(a, b)| a.abs_diff(*b) <= 1));
    let near = String::from_iter(pairs.iter().map(|(a, b)| format!(" h{a},h{b}")));
    let all = (0..10u32.pow(4)).map(|number| [1, 10, 100, 1000].map(|step| number / step % 10));
    let even = all.filter(|row| row.windows(2).all(|pair| pair[0].abs_diff(pair[1]) <= 1));
    let rows = String::from_iter(even.map(|[a, b, c, d]| format!(" h{a},h{b},h{c},h{d}")));
    let daemon = setup().start();
    let files = [
        ("t.csv", format!("first,second,third,fourth{rows}")),
        ("background/near.csv", format!("a,b{near}")),
    ];
    import(&daemon, "kb", &files.each_ref().map(|(name, text)| (*name, text.as_str()))).exits(0);
    daemon
}

#[test]
fn the_illegal_positions_of_king_and_rook_take_eight_clauses() {
    let daemon = setup().start();
    for (name, text) in chess::folder() {
        daemon.write(&format!("chess/{name}"), text);
    }
    daemon.cli(&["import", "kb", "chess"]).exits(0);
    let table = &daemon.get("kb")["tables"][0];
    assert_eq!((&table["form"], &table["clauses"]), (&json!("compact"), &json!(8)));
    assert_has(&daemon.send("GET", "kb/rules", "").text, &["holds(near(Kf, Bf))"]);
}

#[test]
fn two_equal_shapes_or_one_colour_take_two_clauses() {
    let daemon = with_table(
        setup(),
        "head,body,tie,colour r,r,y|n,* s,s,*,* o,o,*,* *,*,*,red r,r,y,green|blue|yellow",
    );
    assert_eq!(daemon.get("kb")["tables"][0]["clauses"], 2);
}

#[test]
fn look_ups_are_named_shown_and_the_same_after_a_restart() {
    let mut daemon = with_table(setup(), &servers());
    assert_has(
        &daemon.cli(&["status", "kb"]).exits(0),
        &["region_of_zone(zone, region): 8 clauses", "processor_of_family"],
    );
    let table = daemon.get("kb")["tables"][0].clone();
    let series = r#"revisor_clauses{kb="kb",table="variants"}"#;
    assert_eq!(daemon.metric(series), table["clauses"].as_f64());
    daemon.post("kb/examples", lines("region,zone,family,processor r0,z23,f0,p9"));
    daemon.post(
        "kb/examples?action=withdraw&force",
        lines("region,zone,family,processor r7,z23,f2,p0"),
    );
    let program = daemon.send("GET", "kb/rules", "").text;
    daemon.restart();
    assert_eq!(daemon.send("GET", "kb/rules", "").text, program);
    daemon.cli(&["verify"]).exits(0);
    let flat = daemon.cli(&["export", "kb", "--form", "flat"]).exits(0);
    assert!(!flat.contains("region_of_zone"));
    assert_eq!(answers(&program, "legal(variants, Row)"), answers(&flat, "legal(variants, Row)"));
}

#[test]
fn a_factored_list_has_the_same_variants_in_small_tables() {
    let daemon = with_table(setup(), &servers());
    daemon.write("list.csv", lines(&servers()));
    assert_has(
        &daemon.cli(&["induce", "list.csv", "--factor", "--out", "small"]).exits(0),
        &["3 tables"],
    );
    daemon.cli(&["import", "small", "small"]).exits(0);
    let variants = |kb| daemon.cli(&["variants", kb, "--limit", "1000"]).exits(0);
    let [small, long] = ["small", "kb"].map(variants);
    assert_eq!(BTreeSet::from_iter(small.lines()), BTreeSet::from_iter(long.lines()));
    assert_eq!(
        daemon
            .cli(&["export", "small", "--table", "region_of_zone", "--format", "csv"])
            .exits(0)
            .lines()
            .count(),
        9
    );
}

#[test]
fn background_relations_have_versions_and_restrict_nothing() {
    let mut daemon = shelves();
    let calls_near =
        |daemon: &Daemon| daemon.send("GET", "kb/rules", "").text.contains("holds(near(");
    let rows = daemon.rows("kb", "");
    assert!(calls_near(&daemon));
    assert_eq!(
        daemon.get("kb")["background"],
        json!([{"name": "near", "columns": ["a", "b"], "rows": 28, "callers": ["t"]}])
    );

    let receipt = daemon.post("kb/examples?table=background/near", lines("a,b h0,h5|h6"));
    assert_eq!(
        receipt["background"],
        json!([{"name": "near", "fate": "revised", "added": 2, "withdrawn": 0}])
    );
    assert_has(&daemon.cli(&["diff", "kb", "1", "2"]).exits(0), &["background/near", "+ h0, h5"]);
    assert_has(&daemon.cli(&["log", "kb"]).exits(0), &["background/near  +2 -0"]);
    daemon.cli(&["remove", "kb", "--table", "background/near"]).exits(0);
    assert!(!calls_near(&daemon) && daemon.rows("kb", "") == rows);

    daemon.cli(&["rollback", "kb", "1"]).exits(0);
    daemon.restart();
    assert!(calls_near(&daemon));
    daemon.cli(&["export", "kb", "--out", "out"]).exits(0);
    daemon.cli(&["import", "copy", "out"]).exits(0);
    assert_eq!(daemon.send("GET", "copy/rules", "").text, daemon.send("GET", "kb/rules", "").text);

    daemon.write("change/background/near.withdraw.csv", lines("a,b h0,h1"));
    assert_has(
        &daemon.cli(&["apply", "kb", "change"]).exits(0),
        &["background/near: 0 rows added, 1 withdrawn"],
    );
    daemon.cli(&["verify"]).exits(0);
}

#[test]
fn a_sampled_cost_is_within_one_per_cent_of_the_counted_one() {
    let daemon = shelves();
    let program = counting(&daemon.send("GET", "kb/rules", "").text);
    let counted: f64 = answers(&program, "mean(Mean)")[0].parse().unwrap();
    let own = daemon.metric(r#"revisor_unification_cost{kb="kb",table="t"}"#).unwrap();
    assert!((own / counted - 1.0).abs() < 0.01, "{own}, {counted}");
}

#[test]
fn a_checkpoint_keeps_the_background_and_the_programs_that_call_it() {
    let mut daemon = shelves();
    for round in 0..120 {
        daemon.post("kb/examples?table=other&force", format!("x\nv{round}\n"));
    }
    let program = daemon.send("GET", "kb/rules", "").text;
    daemon.restart();
    assert!(program.contains("holds(near(") && daemon.send("GET", "kb/rules", "").text == program);
}

/// With a plan, with one compact table, and with grids and formulas.
#[test]
fn options_in_prolog_are_those_that_the_daemon_gives() {
    let joined = setup().start();
    import(&joined, "kb", &[("one.csv", "a,b x|y,p x,q z,r"), ("two.csv", "b,c p,1 q,2|3")])
        .exits(0);
    joined.post("kb/examples?force", lines("a,b,c z,q,1"));
    for daemon in [joined, shelves(), crate::modelling::awkward().0] {
        let program = daemon.send("GET", "kb/rules", "").text;
        let variants = daemon.post("kb/variants", r#"{"limit": 1000}"#)["variants"].take();
        let variants =
            Vec::from_iter(variants.as_array().unwrap().iter().map(|own| own.as_object().unwrap()));
        let [first, last] = [variants[0], variants[variants.len() - 1]];
        let pair =
            |(name, value): (&String, &Value)| (name.clone(), value.as_str().unwrap().to_owned());
        let pairs =
            Vec::from_iter(first.iter().take(1).chain(last.iter().skip(1).take(1)).map(pair));
        for chosen in [&pairs[..0], &pairs[..1], &pairs[1..], &pairs[..]] {
            let fitting = variants
                .iter()
                .filter(|own| chosen.iter().all(|(name, value)| own[name] == **value));
            let spelled =
                |(name, value): (String, String)| format!("{}-{}", atom(&name), atom(&value));
            let wanted = BTreeSet::from_iter(fitting.flat_map(|own| own.iter().map(pair)));
            let given = Vec::from_iter(chosen.iter().cloned().map(spelled)).join(",");
            let expected = Vec::from_iter(wanted.iter().cloned().map(spelled)).join(",");
            let goal = format!(
                "findall(_N-_V, (options([{given}], _All), member(_N-_Vs, _All), member(_X, _Vs),
                    (_X = _-_ -> within(_N, _V, [_X]) ; _V = _X)), _Found),
                length(_Found, Count), sort(_Found, _Sorted), sort([{expected}], _Sorted)"
            );
            assert_eq!(answers(&program, &goal), [wanted.len().to_string()], "{given}");
        }
    }
}

#[test]
fn rows_are_listed_without_a_walk_through_a_large_grid() {
    let daemon = setup().start();
    let pairs = (0..20).flat_map(|low| {
        (low + 1..20).map(move |high| format!(" {},{},0|500|900", 100 * low, 100 * high))
    });
    let schema = ["low", "high", "free"]
        .map(|name| format!("attributes.{name}={{type='number',min=0,max=900000}}\n"));
    let table = format!("low,high,free{}", String::from_iter(pairs));
    import(&daemon, "kb", &[("schema.toml", &schema.concat()), ("span.csv", &table)]).exits(0);
    let program = daemon.send("GET", "kb/rules", "").text;
    assert_has(&program, &["less(Low, High)"]);
    assert_eq!(answers(&program, "legal(span, Row)").len(), 3 * 190);
}

#[test]
fn slips_with_background_relations_are_refused() {
    let daemon = shelves();
    let refusal = |path: &str, file: &str| daemon.send("POST", path, lines(file)).refused(422);
    assert_has(
        &refusal("kb/examples?table=background/near&action=withdraw", "a,b h0,typo"),
        &["no value `typo`"],
    );
    assert_has(&refusal("kb/examples?table=background/near", "a,b h0,*"), &["list the values"]);
    assert_has(&refusal("typo/examples?table=background/near", "a,b h0,h1"), &["no such kb"]);
    daemon.write("change/background/near (1).csv", lines("a,b h0,h5"));
    assert_has(&daemon.cli(&["apply", "kb", "change"]).exits(1), &["a copy of `near.csv`"]);
    let files = [("t.csv", "a,b x,y"), ("background/incompatible.csv", "p,q x,z")];
    import(&daemon, "other", &files).exits(0);
    assert_has(&daemon.cli(&["inspect", "product"]).exits(0), &["background/incompatible"]);
}
