//! What a configurator asks, and how it keeps up with changes.

use std::sync::atomic::{AtomicBool, Ordering};

use revisor_harness::Daemon;
use serde_json::{Value, json};

use crate::{assert_has, import, lines, setup, with_table};

fn transmitters() -> Daemon {
    let daemon = setup().start();
    let schema = "[attributes.power]\n[attributes.cooling]\nvalues = ['water', 'air']\naliases = { air = ['vzduch'] }";
    let tables = [
        ("range.csv", "band,power III,1kW|2kW IV,2kW|10kW"),
        ("heat.csv", "power,cooling 1kW|2kW,air 2kW|10kW,water"),
    ];
    import(&daemon, "tx", &[tables[0], tables[1], ("schema.toml", schema)]).exits(0);
    daemon
}

#[test]
fn options_follow_the_order_of_the_questions_and_tell_what_each_choice_could_be() {
    let daemon = transmitters();
    let answer = daemon.post("tx/options", json!({"choices": {"band": "iii", "Cooling": "vzduch", "power": null}, "alternatives": true}).to_string());
    assert_eq!(
        answer["options"].to_string(),
        r#"{"power":["1kW","2kW"],"cooling":["air"],"band":["III"]}"#
    );
    assert_eq!(
        (&answer["next"], &answer["alternatives"]),
        (&json!("power"), &json!({"cooling": ["water", "air"], "band": ["III", "IV"]}))
    );
    assert_eq!(daemon.ask("tx/options", json!({"power": "2kW"}))["next"], "cooling");
    let unknown = daemon.ask("tx/options", json!({"cooling": "watr"}));
    assert_eq!((&unknown["count"], &unknown["options"]["band"]), (&json!("0"), &json!([])));
    assert_eq!(
        unknown["unknown"],
        json!([{"attribute": "cooling", "value": "watr", "nearest": "water"}])
    );
    assert_has(
        &daemon.send("POST", "tx/options", r#"{"choices": {"colour": "red"}}"#).refused(422),
        &["no attribute `colour`"],
    );
    daemon.send("POST", "tx/options", r#"{"choice": {"band": "III"}}"#).refused(422);
    assert_has(
        &daemon.cli(&["options", "tx", "band=IV"]).exits(0),
        &["3 variants", "2kW, 10kW", "next question: power"],
    );
}

#[test]
fn check_names_the_tables_for_one_variant_or_a_batch() {
    let daemon = transmitters();
    let variant = |band, power, cooling| json!({"band": band, "power": power, "cooling": cooling});
    let batch = daemon.post(
        "tx/check",
        json!({"variants": [variant("III", "1kW", "air"), variant("III", "10kW", "air")]})
            .to_string(),
    );
    assert_eq!(
        batch["results"],
        json!([{"legal": true, "violated": []}, {"legal": false, "violated": ["heat", "range"]}])
    );
    assert_has(
        &daemon.send("POST", "tx/check", r#"{"variant": {"band": "III"}}"#).refused(422),
        &["no value for `power`, `cooling`"],
    );
    daemon.write("orders.csv", lines("band,power,cooling IV,2kW,air IV,1kW,air"));
    assert_has(
        &daemon.cli(&["check", "tx", "--file", "orders.csv"]).exits(1),
        &["row 3: illegal: it violates range", "1 of 2 variants"],
    );
    for (orders, cause) in
        [("band,power,cooling III|IV,2kW,air", "row 2, column `band`"), ("", "it is empty")]
    {
        daemon.write("orders.csv", lines(orders));
        assert_has(&daemon.cli(&["check", "tx", "--file", "orders.csv"]).exits(2), &[cause]);
    }
}

#[test]
fn only_the_first_unknown_values_of_a_batch_get_a_suggestion() {
    let variant = json!({"band": "III", "power": "1kW", "cooling": "watr"});
    let batch = transmitters().post("tx/check", json!({"variants": vec![variant; 21]}).to_string());
    let unknown = |place: usize| &batch["results"][place]["unknown"][0];
    assert_eq!(
        [&unknown(19)["nearest"], &unknown(20)["nearest"], &unknown(20)["value"]],
        [&json!("water"), &Value::Null, &json!("watr")]
    );
}

#[test]
fn explain_finds_a_conflict_that_no_single_table_has() {
    let daemon = with_table(setup(), "a x");
    import(
        &daemon,
        "tx",
        &[
            ("range.csv", "band,power III,1kW IV,10kW"),
            ("heat.csv", "power,cooling 1kW,air 10kW,water"),
            ("paint.csv", "colour red|blue"),
        ],
    )
    .exits(0);
    let told = daemon.cli(&["explain", "tx", "band=III", "cooling=water", "colour=red"]).exits(1);
    assert_has(
        &told,
        &[
            "conflict: cooling, band\ntables: heat, range\n",
            "repair: cooling=air colour=red band=III",
        ],
    );
    assert_eq!(daemon.ask("tx/explain", json!({"band": "VI"}))["conflict"], json!(["band"]));
    daemon.cli(&["explain", "tx", "band=III"]).exits(0);
}

#[test]
fn a_choice_is_completed_and_its_variants_come_in_pages() {
    let daemon = transmitters();
    assert_eq!(
        daemon.cli(&["complete", "tx", "band=IV"]).exits(0),
        "power=2kW\ncooling=water\nband=IV\n"
    );
    let mut all = Vec::new();
    let mut after = Value::Null;
    for more in [true, true, false] {
        let page = daemon.post("tx/variants", json!({"limit": 2, "after": after}).to_string());
        all.extend(page["variants"].as_array().unwrap().clone());
        after = all.last().unwrap().clone();
        assert_eq!((&page["more"], &page["count"]), (&json!(more), &json!("6")));
    }
    let listed: Vec<String> = all
        .iter()
        .map(|v| ["power", "cooling", "band"].map(|name| v[name].as_str().unwrap()).join(","))
        .collect();
    assert_eq!(
        daemon.cli(&["variants", "tx"]).out,
        format!("power,cooling,band\n{}\n", listed.join("\n"))
    );
}

#[test]
fn a_receipt_counts_the_variants_and_names_the_table_that_blocks_a_row() {
    let daemon = transmitters();
    let receipt = daemon.post("tx/examples", lines("band,power V,2kW V,20kW"));
    assert_eq!((&receipt["gained"], &receipt["variants"]), (&json!("2"), &json!("8")));
    assert_eq!(
        receipt["blocked"],
        json!([{"table": "range", "row": {"band": "V", "power": "20kW"}, "by": ["heat"]}])
    );
    assert_eq!(daemon.post("tx/examples", lines("power,cooling 20kW,water"))["gained"], "1");
    assert_eq!(daemon.ask("tx/options", json!({"power": "20kW"}))["options"]["band"], json!(["V"]));
}

#[test]
fn a_client_waits_for_the_next_version_and_fetches_only_rules_that_changed() {
    let daemon = transmitters();
    let etag = daemon.send("GET", "tx/rules", "").headers["etag"].to_str().unwrap().to_owned();
    let fetch = || {
        daemon.try_send("GET", "/v1/kbs/tx/rules", &[("if-none-match", &etag)], &[]).unwrap().status
    };
    assert_eq!((&daemon.get("tx?after=1&wait=10ms")["version"], fetch()), (&json!(1), 304));
    daemon.post("tx/strong-update", "");
    assert_eq!(fetch(), 304, "a new version with the same rules");
    std::thread::scope(|scope| {
        let poll = scope.spawn(|| daemon.get("tx?after=2&wait=5m"));
        daemon.post("tx/examples", lines("band,power V,2kW"));
        assert_eq!((&poll.join().unwrap()["version"], fetch()), (&json!(3), 200));
    });
}

#[test]
fn answers_stay_exact_under_a_stream_of_changes_and_strong_updates() {
    let daemon = setup().policy("exceptions = 5").start();
    let is_done = AtomicBool::new(false);
    import(&daemon, "kb", &[("one.csv", "a,b n0,p"), ("two.csv", "b,c p,1|2|3 q,1")]).exits(0);
    let answers = std::thread::scope(|scope| {
        let ask = || {
            std::iter::from_fn(|| {
                (!is_done.load(Ordering::Relaxed))
                    .then(|| daemon.ask("kb/options", json!({"c": "1"})))
            })
            .collect::<Vec<_>>()
        };
        let reader = scope.spawn(ask);
        for n in (1..)
            .take_while(|n| *n < 300 || daemon.get("kb")["updates"]["strong"].as_u64() < Some(3))
        {
            daemon.post("kb/examples", format!("a,b\nn{},{}", n % 40, ["p", "q"][n / 40 % 2]));
            daemon
                .post("kb/examples?action=withdraw&force", format!("a,b\nn{},*", (n * 7 + 1) % 40));
        }
        is_done.store(true, Ordering::Relaxed);
        reader.join().unwrap()
    });
    for answer in answers.iter().step_by(answers.len() / 100 + 1) {
        let rows = daemon.rows("kb", &format!("version={}", answer["version"]));
        let names: std::collections::BTreeSet<_> = rows.iter().map(|row| &row[0]).collect();
        assert_eq!(
            (&answer["count"], answer["options"]["a"].as_array().unwrap().len()),
            (&json!(rows.len().to_string()), names.len())
        );
    }
}
