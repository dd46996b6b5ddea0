//! Numbers, dates, groups and formulas, by every way in and out.

use revisor_harness::{Daemon, wait_for};
use serde_json::{Value, json};

use crate::examples::{cli, count};
use crate::{assert_has, import, lines, repository, setup};

const AWKWARD: &str = r#"
[attributes]
depth = { type = "number", min = -1.5, max = 1, step = 0.25 }
day = { type = "date", min = 2023-12-30, max = 2024-03-03, step = 2 }
"it's" = { values = ["a'). :- halt. %", "b", "c"], groups = { some = ["b", "c"] } }
"#;
const AWKWARD_FORMULAS: &str = r#"
"x'). :- halt. %" = """`it's` = "a'). :- halt. %" => depth * 8 < day - 2024-02-28"""
either = "`it's` in some and depth in -0.5..0 or `it's` = b and day > 2024-02-27 or `it's` not in some and depth < 0"
always = { formula = "depth < 2", message = "'). :- halt." }
"#;

/// The manual's product, at version 1.
fn windows() -> Daemon {
    let daemon = setup().start();
    for entry in std::fs::read_dir(repository("docs/examples/windows")).unwrap().flatten() {
        daemon.write(
            &format!("windows/{}", entry.file_name().display()),
            std::fs::read(entry.path()).unwrap(),
        );
    }
    cli(&daemon, "import kb windows").exits(0);
    daemon
}

/// A small product with hostile names, and its variants.
pub fn awkward() -> (Daemon, Vec<Vec<String>>) {
    let daemon = setup().start();
    let table = "depth,day <0.5,* 1,2024-01-01";
    import(
        &daemon,
        "kb",
        &[("schema.toml", AWKWARD), ("constraints.toml", AWKWARD_FORMULAS), ("t.csv", table)],
    )
    .exits(0);
    let page = daemon.post("kb/variants", r#"{"limit": 1000}"#);
    let row = |variant: &Value| {
        variant
            .as_object()
            .unwrap()
            .values()
            .map(|value| value.as_str().unwrap().to_owned())
            .collect()
    };
    let mut variants: Vec<Vec<String>> =
        page["variants"].as_array().unwrap().iter().map(row).collect();
    variants.sort();
    assert!(variants.len() > 100);
    (daemon, variants)
}

fn edit(daemon: &Daemon, file: &str, old: &str, new: &str) {
    let text = std::fs::read_to_string(daemon.root.path().join("windows").join(file)).unwrap();
    assert!(text.contains(old));
    daemon.write(&format!("windows/{file}"), text.replace(old, new));
}

fn options(daemon: &Daemon, attribute: &str, choices: Value) -> Value {
    daemon.ask("kb/options", choices)["options"][attribute].clone()
}

#[test]
fn the_prolog_program_has_exactly_the_variants_and_no_code_of_the_sender() {
    let (daemon, variants) = awkward();
    let found = daemon
        .cli(&[
            "query",
            "kb",
            "findall(V, legal_variant(V), All), length(All, N), sort(All, Set), length(Set, M)",
        ])
        .exits(0);
    assert_has(
        &found,
        &[
            &format!("N = {}", variants.len()),
            &format!("M = {}", variants.len()),
            "['-0.25','2024-02-28',b]",
        ],
    );
    for (row, status) in [
        ("'-0.5','2024-03-01',c", 0),
        ("'-0.50','2024-03-01',c", 1),
        ("'-0.5','2024-02-29',c", 1),
        ("'0.25','2024-03-01',c", 1),
    ] {
        daemon.cli(&["query", "kb", &format!("legal_variant([{row}])")]).exits(status);
    }
    cli(&daemon, "strong-update kb --effort best").exits(0);
}

#[test]
fn an_export_is_the_same_product_and_names_its_groups() {
    let mut daemon = windows();
    daemon.post("kb/examples?action=withdraw", lines("profile,width,height solid,700..710,>2000"));
    for _ in 0..2 {
        cli(&daemon, "strong-update kb").exits(0);
        daemon.restart();
    }
    cli(&daemon, "verify").exits(0);
    cli(&daemon, "export kb --out copy").exits(0);
    assert_eq!(cli(&daemon, "import kb copy --json").json()["changed"], false);
    assert_eq!(
        cli(&daemon, "import other copy --json").json()["variants"],
        daemon.get("kb")["variants"]
    );
    assert_has(
        &cli(&daemon, "export kb --format csv --table paint").exits(0),
        &["Europe", "2020-01-01..2099-12-31"],
    );
    assert_has(
        &cli(&daemon, "export kb").exits(0),
        &["group('market', 'Nordic', Market)", "within('width', Width, ['400'-'1200'])"],
    );
    assert_has(
        &cli(&daemon, "export kb --format csv --table sizes --form forbidden").exits(0),
        &["slim,1201..3000"],
    );
}

#[test]
fn attributes_have_their_types_groups_and_labels() {
    let daemon = windows();
    let all = &daemon.get("kb/attributes")["attributes"];
    assert_eq!(all[0]["values"], json!(["DE", "SE", "DK", "US"]));
    assert_eq!(
        all[0]["groups"]["Europe"],
        json!({"members": ["DE", "Nordic"], "values": ["DE", "SE", "DK"]})
    );
    assert_eq!(all[0]["labels"]["de"]["DK"], "Dänemark");
    let height = json!({"name": "height", "values": ["400..2600"], "declared": true, "type": "number", "min": "400", "max": "2600", "step": "5", "unit": "mm", "default": "1200"});
    assert_eq!(all[3], height);
    assert_eq!(options(&daemon, "market", json!({"market": "ger"})), json!(["DE"]));
    assert_eq!(cli(&daemon, "schema kb windows/schema.toml --json").json()["changed"], false);
    let alone = std::fs::read(daemon.root.path().join("windows/schema.toml")).unwrap();
    assert_has(
        &daemon.send("PUT", "kb/schema", alone).refused(422),
        &["`taxonomy` did not come with it"],
    );
    edit(&daemon, "markets.ttl", ":US a", ":US :");
    edit(&daemon, "markets.ttl", "\"USA\"@de .", "\"USA\"@de ?");
    assert_has(&cli(&daemon, "import kb windows").exits(1), &["`markets.ttl` line 7"]);
}

#[test]
fn a_fault_in_a_formula_has_its_line_its_column_and_a_suggestion() {
    let daemon = windows();
    let cases = [
        (
            "a = 'glass != tripple'",
            "line 1, column 15: constraint `a`: `glass` has no value `tripple`; did you mean `triple`?",
        ),
        (
            "\r\n[b]\r\nformula = \"\"\"\r\nglass = \\\"triple\\\" and \\\r\n  hieght > 5\"\"\"",
            "line 5, column 3: constraint `b`: there is no attribute `hieght`; did you mean `height`?",
        ),
        (
            "a = \"glass = \\\"double\\\" & shutter\"",
            "line 1, column 25: constraint `a`: `&` has no meaning here; write `and`",
        ),
        ("a = 'if shutter glass = double'", "expected `then`"),
        ("a = 'height = 1003'", "not on the grid"),
        ("a = 'glass < 5'", "has text for values"),
        ("[a]\nformula = 'shutter'\nb = 'shutter'", "line 3, column 1"),
        ("sizes = 'shutter'", "a table has its name too"),
    ];
    for (file, message) in cases {
        assert_has(&daemon.send("PUT", "kb/constraints", file).refused(422), &[message]);
    }
    daemon.write("windows/constraint.toml", "");
    assert_has(&cli(&daemon, "import kb windows").exits(1), &["name it `constraints.toml`"]);
}

#[test]
fn constraints_are_held_told_traced_and_undone_like_tables() {
    let daemon = windows();
    let first = daemon.send("GET", "kb/constraints", "").text;
    daemon.drop_file("kb/constraints.toml", format!("square = 'width <= 2 * height'\n{first}"));
    wait_for("the file", || daemon.inbox("kb/_done/constraints.toml").exists());
    assert_eq!(
        daemon.get("kb/versions")["versions"][0]["constraints"],
        json!([{"name": "square", "fate": "created"}])
    );
    assert_has(
        &cli(&daemon, "diff kb 1 2").exits(0),
        &["0 variants gained", "constraint square\n+ width <= 2 * height"],
    );
    assert_has(
        &cli(&daemon, "origin kb width=2000 height=500").exits(1),
        &["square: ruled out by version 2"],
    );
    assert_has(
        &cli(&daemon, "import kb windows").exits(1),
        &["remove a constraint: `square`", "undo what version 2"],
    );
    assert_has(
        &daemon.send("PUT", "kb/constraints", first.replace("2400000", "100")).text,
        &["make `SE`, `DK` impossible"],
    );
    cli(&daemon, "rename kb width breadth").exits(0);
    cli(&daemon, "revert kb 2 --force").exits(0);
    assert_eq!(daemon.send("GET", "kb/constraints", "").text, first.replace("width", "breadth"));
    cli(&daemon, "rollback kb 2").exits(0);
    assert_eq!(count(&daemon, json!({"width": 2000, "height": 500})), 0);
}

#[test]
fn a_new_value_joins_the_groups_and_formulas_of_its_model() {
    let daemon = windows();
    for (attribute, new, model) in
        [("market", "NO", "SE"), ("glass", "four panes", "triple"), ("shutter", "soon", "yes")]
    {
        daemon.cli(&["add-value", "kb", &format!("{attribute}={new}"), "--like", model]).exits(0);
        assert_eq!(
            count(&daemon, json!({attribute: new})),
            count(&daemon, json!({attribute: model}))
        );
    }
    let before = daemon.get("kb")["variants"].clone();
    for rename in ["glass=triple width", "shutter=yes with", "market=SE SWE", "drive belt"] {
        assert_eq!(cli(&daemon, &format!("rename kb {rename} --json")).json()["variants"], before);
    }
    assert_has(
        &cli(&daemon, "add-value kb width=3100 --like 3000").exits(1),
        &["change `min` or `max`"],
    );
    assert_has(&cli(&daemon, "rename kb market=DE Nordic").exits(1), &["is a group"]);
}

#[test]
fn an_example_that_breaks_a_constraint_is_held_and_then_waives_it() {
    let daemon = windows();
    let header = "market,profile,width,height,glass,colour,shutter,drive,day";
    let heavy = "DE,solid,2000,2000,triple,white,no,none,2027-01-01";
    let variant: Vec<String> = header
        .split(',')
        .zip(heavy.split(','))
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    let check = format!("check kb {}", variant.join(" "));
    assert_has(&cli(&daemon, &check).exits(1), &["it violates weight", "too heavy"]);
    let gold = daemon.post("kb/evaluation?expect=legal", lines(&format!("{header} {heavy}")));
    assert_eq!(gold["blame"], json!({"weight": 1}));
    assert_has(
        &daemon.send("POST", "kb/examples", lines(&format!("{header} {heavy}"))).text,
        &["or a constraint: `weight`"],
    );
    cli(&daemon, "approve kb 1").exits(0);
    assert_has(&cli(&daemon, &check).exits(0), &["as an exception to weight"]);
    assert_eq!(cli(&daemon, "generalize kb --json").json()["unexplainable"], 1);
    edit(&daemon, "constraints.toml", "2400000", "4000000");
    assert_has(
        &cli(&daemon, "constraints kb windows/constraints.toml").exits(0),
        &["no longer needed"],
    );
}

#[test]
fn a_new_schema_reads_the_cells_again() {
    let mut daemon = setup().start();
    daemon.post("kb/examples?plain=true", lines("model,year a,2008-2011 b,2010 b,2012.0"));
    let schema = |more: &str| format!("attributes.year = {{ type = 'number'{more} }}");
    daemon.send("PUT", "kb/schema?force", schema("")).is(200);
    assert_eq!(options(&daemon, "year", json!({"model": "a"})), json!(["2010"]));
    cli(&daemon, "rollback kb 1").exits(0);
    assert_has(
        &daemon.send("PUT", "kb/schema", schema(", min = 2000, max = 2020")).text,
        &["another type or grid"],
    );
    cli(&daemon, "approve kb 1").exits(0);
    daemon.send("PUT", "kb/schema?force", schema(", min = 2000, max = 2030, step = 0.5")).is(200);
    daemon.restart();
    assert_eq!(options(&daemon, "year", json!({})), json!(["2008..2011", "2012"]));
    assert_eq!(count(&daemon, json!({"model": "a"})), 7);
    assert_has(
        &daemon
            .send("PUT", "kb/schema", schema(", min = 2009, max = 2030, step = 0.5"))
            .refused(422),
        &["`2008..2008.5`"],
    );
    assert_has(&cli(&daemon, "revert kb 5").exits(1), &["another type or grid"]);
    assert_has(&cli(&daemon, "origin kb model=b year=2010").exits(0), &["version 5"]);
    cli(&daemon, "diff kb 1 5").exits(0);
    cli(&daemon, "rollback kb 1").exits(0);
    assert_eq!(options(&daemon, "year", json!({"model": "a"})), json!(["2008-2011"]));
    cli(&daemon, "verify").exits(0);
}

#[test]
fn a_value_that_a_formula_names_goes_only_with_it() {
    let daemon = setup().start();
    import(
        &daemon,
        "kb",
        &[("t.csv", "a,b x,p x,q y,p z,q"), ("constraints.toml", "c = 'a = z => b = q'")],
    )
    .exits(0);
    let refusal = daemon.send("POST", "kb/examples?action=withdraw", lines("a,b z,q")).refused(422);
    assert_has(&refusal, &["constraint `c`", "has no value `z`", "`apply`"]);
    daemon.write("both/old.withdraw.csv", lines("a,b z,q"));
    daemon.write("both/new.csv", lines("a,b w,p w,q"));
    daemon.write("both/constraints.toml", "c = 'a = w => b = q'");
    assert_eq!(cli(&daemon, "apply kb both --json").json()["variants"], "4");
}

#[test]
fn lint_tells_implied_from_never_applying_and_names_the_few_that_leave_nothing() {
    let daemon = windows();
    let more = "roomy = 'width + height <= 5600'\nidle = 'if profile = slim and width > 1500 then shutter'\nagain = 'market = SE => glass != double'\n";
    edit(&daemon, "constraints.toml", "nordic =", &format!("{more}nordic ="));
    let findings = cli(&daemon, "lint ./windows").exits(1);
    assert_has(
        &findings,
        &[
            "`roomy` holds for all values",
            "`idle` never applies",
            "`again` forbids nothing that `nordic`",
        ],
    );
    edit(
        &daemon,
        "constraints.toml",
        "nordic =",
        "north = 'market = DK'\nlarge = 'width > 2000 and height > 2000'\nnordic =",
    );
    assert_has(
        &cli(&daemon, "import new windows").exits(1),
        &["because of `large`, `nordic`, `north`, `weight`"],
    );
}

#[test]
fn the_day_is_assumed_unless_it_is_given_and_no_repair_moves_it() {
    let daemon = windows();
    daemon.post("kb/examples", lines("market,colour,day DE,black,>=2090-03-01"));
    let black = json!({"market": "DE", "colour": "black"});
    let explanation = daemon.ask("kb/explain", black.clone());
    assert_eq!(explanation["conflict"], json!(["market", "colour", "day"]));
    assert!(
        explanation["repairs"]
            .as_array()
            .unwrap()
            .iter()
            .all(|repair| repair["day"].as_str() < Some("2090"))
    );
    assert_eq!(
        options(&daemon, "day", json!({"market": "DE", "colour": "black", "day": "*"})),
        json!(["2090-03-01..2099-12-31"])
    );
    let kept = daemon
        .post("kb/explain", json!({"choices": black, "keep": ["market", "colour"]}).to_string());
    assert_eq!(kept["repairs"], json!([]));
    assert_has(
        &daemon.send("POST", "kb/explain", r#"{"keep": ["glass"]}"#).refused(422),
        &["has no choice"],
    );
    let page = daemon.post(
        "kb/variants",
        json!({"choices": {"width": "2999..3000", "day": "2030-01-01"}, "limit": 3}).to_string(),
    );
    let next = daemon.post("kb/variants", json!({"choices": {"width": "2999..3000", "day": "2030-01-01"}, "after": page["variants"][1]}).to_string());
    assert_eq!(next["variants"][0], page["variants"][2]);
}

#[test]
fn a_number_in_a_formula_is_never_read_in_another_way_than_it_was_meant() {
    let daemon = windows();
    let constrain =
        |formula: &str| daemon.cli(&["constrain", "kb", "x", formula, "--dry-run", "--force"]);
    assert_has(
        &constrain("width in 500-1500").exits(1),
        &["would be a subtraction", "`500..1500`"],
    );
    assert_has(&constrain("width >= 1.500").exits(1), &["could be 1.5 or 1500"]);
    assert_has(&constrain("width in 900..500").exits(1), &["runs backwards"]);
    assert_has(&constrain("width in (1,200)").exits(1), &["one number or two"]);
    assert_has(&constrain("glass = double or triple").exits(1), &["`glass in (…, triple)`"]);
    constrain("width * 1.5000 >= height - 100 and width in (400, 500,600)").exits(0);
}

#[test]
fn a_repair_starts_from_a_number_that_misses_its_grid() {
    let daemon = windows();
    for (typed, repaired) in [("1003", "1005"), ("9000", "2600"), ("3000..4000", "2600")] {
        assert_eq!(
            daemon.ask("kb/explain", json!({"height": typed}))["repairs"][0]["height"],
            repaired
        );
    }
    assert_eq!(
        daemon.ask("kb/explain", json!({"market": "DE", "colour": "black"}))["assumed"],
        Value::Null
    );
    assert_eq!(
        daemon.ask("kb/options", json!({"market": "Schweden"}))["unknown"][0]["nearest"],
        "SE"
    );
}

#[test]
fn another_unit_and_a_grid_that_outgrows_a_prohibition_are_held() {
    let daemon = windows();
    daemon.cli(&["forbid", "kb", "colour=cream", "day=>= 2090-01-01"]).exits(0);
    let schema = cli(&daemon, "schema kb").exits(0);
    let held = daemon.send("PUT", "kb/schema", schema.replace("2099-12-31", "2100-12-31")).is(202);
    assert_has(&held["reasons"].to_string(), &["grow past prohibitions", "colour-day.forbidden"]);
    let held = daemon.send("PUT", "kb/schema", schema.replacen("\"mm\"", "\"cm\"", 1)).is(202);
    assert_has(&held["reasons"].to_string(), &["another unit for: `width`"]);
    assert_has(&cli(&daemon, "diff kb --held 2").exits(0), &["width has another `unit`"]);
}
