//! The exported program in SWI-Prolog.

use std::process::Command;

use revisor_harness::run;

use crate::samples::awkward_table;
use crate::{lines, setup};

#[test]
#[ignore = "needs SWI-Prolog"]
fn it_loads_without_a_warning_in_any_locale_and_holds_for_exactly_the_rows() {
    let (daemon, (table, rows)) = (setup().start(), awkward_table());
    daemon.post("kb/examples?header_row=1", table);
    daemon.post("empty/examples", lines("a x"));
    daemon.post("empty/examples?action=withdraw&force", lines("a x"));
    let codes = |row: &Vec<String>| {
        row.iter().map(|value| value.chars().map(u32::from).collect()).collect::<Vec<Vec<u32>>>()
    };
    let goal = "findall(Codes, (legal_variant(Row), legal(variants, Row), maplist(atom_codes, Row, Codes)), All), msort(All, Sorted), print(Sorted)";
    let mut expected: Vec<_> = rows.iter().map(codes).collect();
    expected.sort();
    for (route, expected) in
        [("kb/rules", &expected), ("kb/rules?form=forbidden", &expected), ("empty/rules", &vec![])]
    {
        let program = daemon.write("rules.pl", daemon.send("GET", route, "").text);
        for locale in ["C", "C.UTF-8"] {
            let output = run(Command::new("swipl")
                .env("LC_ALL", locale)
                .args(["-q", "-g", goal, "-t", "halt"])
                .arg(&program))
            .exits(0);
            assert_eq!(output, serde_json::to_string(expected).unwrap(), "{route}");
        }
    }
}

#[test]
#[ignore = "needs SWI-Prolog"]
fn grids_groups_and_formulas_load_without_a_warning_and_give_the_variants() {
    let (daemon, variants) = crate::modelling::awkward();
    let goal = "findall(Texts, (legal_variant(Row), legal_variant(Row), maplist(atom_string, Row, Texts)), All), msort(All, Sorted), print(Sorted)";
    for route in ["kb/rules", "kb/rules?form=forbidden"] {
        let program = daemon.write("rules.pl", daemon.send("GET", route, "").text);
        let output =
            run(Command::new("swipl").args(["-q", "-g", goal, "-t", "halt"]).arg(&program))
                .exits(0);
        assert_eq!(output, serde_json::to_string(&variants).unwrap(), "{route}");
    }
}
