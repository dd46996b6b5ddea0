//! Headers that merged cells stretch over several rows.

use super::twins::Twins;
use crate::assert_has;
use crate::files::table;

#[test]
fn a_row_of_units_is_not_data() {
    let sheet = Twins::new(&["pump,power", "old,kW", "P1,2", "P2,4"]).merge("A1:A2");
    assert_eq!(sheet.read(""), table("pump,power", "P1,2 P2,4"));
}

#[test]
fn the_columns_of_a_group_have_their_own_names() {
    let rows = ["Range 2027", "pump,Drive,,power", ",size,seal,[kW]", "P1,S,NBR,2"];
    let sheet = Twins::new(&rows).merge("A2:A3").merge("B2:C2");
    for settings in ["", "header_row = 2"] {
        assert_eq!(sheet.read(settings), table("pump,size,seal,power", "P1,S,NBR,2"));
    }
}

#[test]
fn a_name_may_reach_down_into_the_row_of_the_others() {
    let sheet = Twins::new(&["pump,,", ",size,seal", "P1,S,NBR"]).merge("A1:A2");
    assert_eq!(sheet.read(""), table("pump,size,seal", "P1,S,NBR"));
}

#[test]
fn a_title_over_one_column_cannot_be_told_from_a_name_over_a_unit() {
    let rows = ["pump,Drive,,Casing", ",size,seal,metal", "P1,S,NBR,iron"];
    let sheet = Twins::new(&rows).merge("A1:A2").merge("B1:C1");
    assert_has(&sheet.refusal(""), &["column `D`", "`Casing`, `metal`", "`header_row`"]);
    assert_eq!(sheet.read("header_row = 2"), table("pump,size,seal,metal", "P1,S,NBR,iron"));
}

#[test]
fn names_that_groups_share_get_their_titles() {
    let rows = ["pump,Flow,,Head,", ",min,max,min,max", "P1,1,2,3,4"];
    let sheet = Twins::new(&rows).merge("A1:A2").merge("B1:C1").merge("D1:E1");
    assert_eq!(sheet.read(""), table("pump,Flow min,Flow max,Head min,Head max", "P1,1,2,3,4"));
}

#[test]
fn groups_with_no_merge_downwards_have_their_names_below() {
    let rows = ["Pump,,Drive,", "model,size,motor,seal", "P1,S,M1,NBR"];
    let sheet = Twins::new(&rows).merge("A1:B1").merge("C1:D1");
    for settings in ["", "header_row = 2"] {
        assert_eq!(sheet.read(settings), table("model,size,motor,seal", "P1,S,M1,NBR"));
    }
}

#[test]
fn a_merge_does_not_pull_values_into_the_header() {
    for second in [",2", ",S"] {
        let sheet = Twins::new(&["pump,size", second, "P1,S"]).merge("A1:A2");
        assert_has(&sheet.refusal(""), &["row 2", "looks like values"]);
    }
    let sheet = Twins::new(&["pump,size", ",S", ",M", "P1,L"]).merge("A1:A3");
    assert_has(&sheet.refusal(""), &["row 3", "over two rows"]);
}
