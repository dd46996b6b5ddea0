//! Numbers, dates and ranges as people type them in cells.

use revisor_rules::induce::{Effort, Watch};
use revisor_rules::{Kb, Sheet};
use serde_json::{Value, json};

use crate::model::draft;

/// The values that a column of these cells lists, or why it is refused.
fn listed(declaration: &Value, cells: &[&str]) -> Result<String, String> {
    let schema = serde_json::from_value(json!({"attributes": {"a": declaration}})).unwrap();
    let sheets = vec![("t".to_owned(), Sheet::of(["a"], cells.iter().map(|cell| [cell])))];
    let draft =
        draft(&Kb::default()).import(schema, sheets).map_err(|faults| faults.to_string())?;
    let kb = draft.induced(Effort::Fast.into(), &Watch::default()).unwrap();
    Ok(kb.attribute(kb.questions()[0]).spans(&kb.table("t").unwrap().listed()[0]).join(" "))
}

#[track_caller]
fn assert_reads(declaration: Value, read: &[(&str, &str)], refused: &[(&str, &str)]) {
    for (cell, expected) in read {
        assert_eq!(listed(&declaration, &[cell]).as_deref(), Ok(*expected), "{cell}");
    }
    for (cell, cause) in refused {
        let message = listed(&declaration, &[cell]).unwrap_err();
        assert!(message.contains(cause), "{cell}: {message}");
    }
}

#[test]
fn a_range_means_the_same_in_each_notation() {
    let width = json!({"type": "number", "min": 400, "max": 3000, "step": 5, "unit": "mm", "groups": {"narrow": ["< 600"]}});
    let alike = [
        "400..800",
        "400-800",
        "400 - 800",
        "400 mm – 800 mm",
        "[400..805)",
        "]395..800]",
        "<= 800",
        "≤800mm",
        "<805",
        "..800",
        "400 to 802",
        ">=400 - <=800",
        "not(>800)",
    ];
    let mut read: Vec<_> = alike.into_iter().map(|cell| (cell, "400..800")).collect();
    read.extend([
        ("1,200", "1200"),
        ("1.200", "1200"),
        ("1 200 mm", "1200"),
        ("1200.0", "1200"),
        ("1.2E+3", "1200"),
    ]);
    read.extend([
        ("450; 600-700", "450 600..700"),
        ("450, >2990", "450 2995..3000"),
        ("Narrow|900", "400..595 900"),
        ("*", "400..3000"),
    ]);
    let refused = [
        ("1003", "the nearest are `1000` and `1005`"),
        ("350", "not within 400..3000"),
        ("80 cm", "has the unit `cm`, and the attribute has `mm`"),
        ("40..80 cm", "has the unit `cm`"),
        ("800-400", "runs backwards"),
        ("401..404", "no value of the grid"),
        ("wide", "is no number"),
        ("not(*)", "takes one or more values"),
        ("not(>= 400)", "leaves no value"),
    ];
    assert_reads(width, &read, &refused);
}

#[test]
fn decimal_steps_are_exact() {
    let grid = json!({"type": "number", "min": -1, "max": 1, "step": 0.1});
    let read = [
        ("0.3", "0.3"),
        ("0,7", "0.7"),
        ("-0.5--0.2", "-0.5..-0.2"),
        ("(0.1..0.4)", "0.2..0.3"),
        ("-0", "0"),
        ("−.5", "-0.5"),
    ];
    assert_reads(grid, &read, &[("0.25", "not on the grid")]);
    assert_reads(
        json!({"type": "number"}),
        &[("1.50", "1.5")],
        &[("1,200", "could be 1.2 or 1200")],
    );
}

#[test]
fn a_date_is_read_only_where_it_is_not_ambiguous() {
    let day = json!({"type": "date", "min": "2020-01-01", "max": "2099-12-31"});
    let alike = [
        "2027-03-31",
        "31.03.2027",
        "31/03/2027",
        "3/31/2027",
        "20270331",
        "2027-03-31T00:00:00",
        "31 Mar 2027",
        "31 March 2027",
    ];
    let mut read: Vec<_> = alike.into_iter().map(|cell| (cell, "2027-03-31")).collect();
    read.extend([
        ("2027-01-01 - 2027-02-01", "2027-01-01..2027-02-01"),
        ("2027-01-01-2027-02-01", "2027-01-01..2027-02-01"),
        ("< 2024-03-01", "2020-01-01..2024-02-29"),
    ]);
    let refused = [
        ("03/04/2027", "could be 2027-04-03 or 2027-03-04"),
        ("31.03.27", "four digits"),
        ("2027-02-30", "no date"),
    ];
    assert_reads(day, &read, &refused);
}

#[test]
fn without_a_grid_a_range_has_the_numbers_that_the_tables_list() {
    let year = json!({"type": "number"});
    assert_eq!(listed(&year, &["2011", "2008-2011", "900", "2008.0"]).unwrap(), "900 2008 2011");
    assert!(listed(&year, &["2008-2011"]).unwrap_err().contains("give `min` and `max`"));
}

#[test]
fn a_negation_never_brings_a_value() {
    assert_eq!(listed(&json!({}), &["not(RED)", "red", "blue"]).unwrap(), "red blue");
    assert!(
        listed(&json!({}), &["not(bleu)", "red", "blue"])
            .unwrap_err()
            .contains("did you mean `blue`")
    );
}
