//! The console, clicked through as an operator would.

use revisor_harness::wait_for;
use serde_json::json;

use super::browser::Browser;
use crate::{lines, repository, setup, values, with_table};

#[test]
#[ignore = "needs Chromium"]
fn an_operator_watches_uploads_approves_updates_and_rolls_back() {
    let daemon = setup().policy("degradation = 5").start();
    daemon
        .cli(&["import", "tx", repository("docs/examples/transmitters").to_str().unwrap()])
        .exits(0);
    daemon.send("POST", "tx/examples", lines("power,cooling 10kW,air")).is(202);
    daemon.send("POST", "tx/examples", lines("power,cooling 2kW,<img/src=x>")).is(422);
    let browser = Browser::open(&daemon.url);
    browser.click("", "Strong update now");
    browser.shows("Enter the token");
    browser.type_in("Token", &format!("{}\u{e004}", daemon.token));
    browser.type_in(
        "Table file",
        daemon.write("launch.csv", lines("band,power III,5kW III,<b>20kW")).to_str().unwrap(),
    );
    browser.click("", "Dry run");
    browser.shows("Dry run: 2 rows added");
    browser.click("", "Apply");
    browser.shows("Version 2: 2 rows added and 0 withdrawn, 3 variants gained");
    assert_eq!(
        browser.evaluate("document.querySelectorAll('svg .cost, svg .threshold').length"),
        2
    );

    browser.click("//table", "range");
    browser.shows("2 exceptions in front of 2 rules");
    browser.shows("<b>20kW");
    browser.photograph("rules");
    browser.click("//nav", "Findings");
    browser.shows("unused_row");
    browser.click("//nav", "Held");
    browser.shows("unknown value <img/src=x>");
    browser.shows("overheats");
    browser.photograph("held");
    browser.click("", "Approve");
    browser.shows("No change is held");
    browser.click("//nav", "Overview");
    browser.click("", "Strong update now");
    browser.shows("The rules were induced afresh");
    browser.click("//nav", "History");
    browser.click("//tr[td[1]='2']", "Diff");
    browser.shows("range: 2 rows added, in 1 rule");
    browser.photograph("history");
    browser.click("//tr[td[1]='1']", "Roll back");
    browser.shows("Version 5 is served");
    browser.shows("rollback to 1");

    daemon.post("tx/examples", lines("band,power V,1kW"));
    browser.shows("+2 −0");
    assert_eq!(browser.evaluate("performance.getEntriesByType('resource').filter(({name}) => !name.startsWith(location.origin)).length"), 0);
    assert_eq!(
        (browser.errors(), browser.evaluate("document.querySelectorAll('img').length")),
        (vec![], json!(0))
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_customer_is_shown_what_is_impossible_and_why() {
    let daemon = setup().start();
    daemon
        .cli(&["import", "tx", repository("docs/examples/transmitters").to_str().unwrap()])
        .exits(0);
    let browser = Browser::open(&format!("{}/#tab=try", daemon.url));
    browser.click("//*[@data-attribute='band']", "III");
    browser.shows("4 variants");
    assert_eq!(
        browser.evaluate(
            "[...document.querySelectorAll('.impossible')].map((chip) => chip.textContent)"
        ),
        json!(["5kW", "10kW", "water"])
    );
    browser.click("//*[@data-attribute='cooling']", "water");
    browser.shows("These do not go together: band = III, cooling = water");
    browser.shows("Ruled out by the tables heat, range");
    browser.photograph("try");
    browser.click("//*[@id='why']", "Switch to band = IV");
    browser.shows("2 variants");
    assert_eq!(browser.errors(), Vec::<serde_json::Value>::new());
}

#[test]
#[ignore = "needs Chromium"]
fn from_afar_it_asks_for_a_token_and_a_large_domain_does_not_flood_the_page() {
    let daemon = with_table(
        setup().config("listen = '0.0.0.0:0'"),
        &format!("a,b {},p other,q", values(5000)),
    );
    let browser = Browser::open(&format!("{}/#tab=try", daemon.url));
    browser.shows("Enter the token");
    browser.type_in("Token", &format!("{}\u{e004}", daemon.token));
    browser.shows("and 4,921 more");
    browser.type_in("Filter", "v4999");
    wait_for("the filter", || {
        browser.evaluate("document.querySelectorAll('.question button').length") == 1
    });
    browser.click("//*[@data-attribute='a']", "v4999");
    browser.shows("No question is left");
}

#[test]
#[ignore = "needs Chromium"]
fn a_size_is_typed_and_a_broken_constraint_gives_its_message() {
    let daemon = setup().start();
    daemon.cli(&["import", "kb", repository("docs/examples/windows").to_str().unwrap()]).exits(0);
    let browser = Browser::open(&format!("{}/#tab=try", daemon.url));
    browser.type_in("height", "2000\u{e004}");
    browser.shows("height = 2000");
    browser.type_in("width", "1500\u{e004}");
    browser.shows("width = 1500");
    browser.click("//*[@data-attribute='glass']", "triple");
    browser.shows("weight: Triple glass is too heavy for this size");
    browser.photograph("windows");
    assert_eq!(browser.errors(), Vec::<serde_json::Value>::new());
}
