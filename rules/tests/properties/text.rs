//! Cells, spellings and schemas: as people type them, and as a fuzzer does.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use revisor_rules::cell::Cell;
use revisor_rules::spelling::{natural_order, tidy};
use revisor_rules::{Action, Kb, Sheet};

use crate::model::{clauses, draft, finish, kb_of};

/// What one more value comes to beside the `known` ones, or why it is refused.
fn read(schema: &str, known: &str, typed: &str) -> Result<String, String> {
    let kb = kb_of(schema, &[&format!("a,b {known},old")]);
    let draft = draft(&kb)
        .change(None, Action::Add, Sheet::of(["A", "b"], [[typed, "new"]]))
        .map_err(|faults| faults.to_string())?;
    let kb = finish(draft).kb;
    let rows = clauses(&kb, kb.table("t0").unwrap()).concat();
    let is_new = |value: &&str| rows.iter().any(|row| row[0] == *value && row[1] == "new");
    let attribute = kb.attribute(kb.find_attribute("a").unwrap());
    Ok(attribute.texts(attribute.domain()).into_iter().filter(is_new).collect::<Vec<_>>().join(" "))
}

#[test]
fn what_differs_only_in_form_is_the_known_value() {
    let cases = [
        ("1kW", "1KW", "1kW"),
        ("5mm", "5MM", "5mm"),
        ("100MHz", "100MHZ", "100MHz"),
        ("straße", "STRASSE", "straße"),
        ("žlutá", " Z\u{30c}LUTA\u{301}\u{a0}", "žlutá"),
        ("007", "7", "7"),
        ("x|y", "*", "x y"),
        ("x", r"a\|b", "a|b"),
        ("x", r"\*", "*"),
        ("x", r"C:\temp", r"C:\temp"),
        ("x", "y | z", "y z"),
        ("x", "x;new", "x;new"),
        ("100000", "1E5", "1E5"),
    ];
    for (known, typed, meant) in cases {
        assert_eq!(read("{}", known, typed).as_deref(), Ok(meant), "{typed}");
    }
}

#[test]
fn what_is_ambiguous_is_refused_with_the_setting_that_settles_it() {
    let cases = [
        ("5mW", "5MW", "unit"),
        ("8Gb", "8GB", "unit"),
        ("1.5", "1,5", "number"),
        ("1.5", "1.50", "number"),
        ("5", "5.0", "number"),
        ("1000", "1,000", "number"),
        ("0.5", ".5", "number"),
        ("1.5", "1.5E+00", "number"),
        ("x", "AIR|air", "letter case"),
        ("x", "#N/A", "failed formula"),
    ];
    for (known, typed, cause) in cases {
        let refusal = read("{}", known, typed).unwrap_err();
        assert!(
            refusal.starts_with("row 2, column `A`")
                && refusal.contains(cause)
                && refusal.contains("`exact = true`"),
            "{refusal}"
        );
        assert_eq!(
            read(r#"{"attributes": {"a": {"exact": true}}}"#, known, typed),
            Ok(typed.replace('|', " "))
        );
    }
}

#[test]
fn a_declared_attribute_takes_aliases_and_suggests_the_nearest_value() {
    let schema = r#"{"attributes": {"a": {"values": ["air", "water", "none"], "aliases": {"air": ["vzduch"]}, "empty": "none"}}}"#;
    assert_eq!(read(schema, "air", "Vzduch").unwrap(), "air");
    assert_eq!(read(schema, "air", "").unwrap(), "none");
    assert!(
        read(schema, "air", "watr")
            .unwrap_err()
            .ends_with("unknown value `watr`; did you mean `water`?")
    );
    assert!(read("{}", "air", "").unwrap_err().contains("the cell is empty"));
}

#[test]
fn a_new_value_that_resembles_a_known_one_gets_a_note() {
    for (known, typed) in [("007", "7"), ("5kW", "5 kW"), ("forced-air", "forced air")] {
        let draft = draft(&kb_of("{}", &[&format!("a {known}")]))
            .change(None, Action::Add, Sheet::of(["a"], [[typed]]))
            .unwrap();
        assert_eq!(
            finish(draft).notes,
            [format!("in `a`, the new value `{typed}` looks like `{known}`")]
        );
    }
}

#[test]
fn values_sort_as_a_person_expects() {
    let sorted = ["-10", "-2", "1.25", "1.5", "2kW", "10kW", "A9", "a10", "b"];
    assert!(sorted.is_sorted_by(|a, b| natural_order(a, b).is_lt()));
}

const AWKWARD: &str = r#"[ab|*\\=+@;,.0-9 \t\n\r"'žİß\u{301}\u{feff}mMWE-]{0,7}"#;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_written_cell_reads_back(values in prop::collection::vec(AWKWARD, 1..4)) {
        let values: Vec<_> = values.iter().map(|value| tidy(value)).filter(|value| !value.is_empty() && tidy(value) == *value).collect();
        let cell = Cell::write(values.iter().map(|value| &**value));
        prop_assert!(!cell.starts_with(['=', '+', '@']));
        prop_assert_eq!(Cell::parse(&cell), Ok(if values.is_empty() { Cell::Empty } else { Cell::Values(values) }));
    }

    #[test]
    fn any_cells_are_refused_or_read_the_same_again(cells in prop::collection::vec(AWKWARD, 1..5)) {
        let add = |kb: &Kb| draft(kb).change(None, Action::Add, Sheet::of(["a"], cells.iter().map(|cell| [cell]))).map(finish);
        if let Ok(first) = add(&Kb::default()) {
            prop_assert!(add(&first.kb).unwrap().edits.is_empty());
        }
    }

    #[test]
    fn the_natural_order_is_total(mut texts in prop::collection::vec(AWKWARD, 3..12)) {
        texts.sort_by(|a, b| natural_order(a, b));
        for (place, a) in texts.iter().enumerate() {
            prop_assert!(texts[place..].iter().all(|b| natural_order(a, b).is_le() && natural_order(a, b).is_eq() == (a == b)));
        }
    }
}
