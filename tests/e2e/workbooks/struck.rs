//! What is struck through may be withdrawn, or merely marked.

use rust_xlsxwriter::{ConditionalFormatFormula, Format};

use super::twins::{STRUCK_STYLES, Twins};
use super::{ods_row, read_as, styled_ods, xlsx};
use crate::assert_has;
use crate::files::{read, table};

const SKIP: &str = "struck = 'skip'";
const KEEP: &str = "struck = 'keep'";

#[test]
fn a_struck_row_is_refused_until_it_is_skipped_or_kept() {
    let sheet = Twins::new(&["a,b", "x,p", "~y,~q"]);
    assert_has(&sheet.refusal(""), &["row 3, column `a`", "`struck`"]);
    assert_eq!(sheet.read(SKIP), table("a,b", "x,p"));
    assert_eq!(sheet.read(KEEP), table("a,b", "x,p y,q"));
}

#[test]
fn a_partly_struck_row_cannot_be_skipped() {
    let sheet = Twins::new(&["a,b", "x,p", "y,~q"]);
    assert_has(&sheet.refusal(""), &["row 3, column `b`", "`struck`"]);
    assert_has(&sheet.refusal(SKIP), &["row 3, column `b`", "whole row"]);
    assert_eq!(sheet.read(KEEP), table("a,b", "x,p y,q"));
}

#[test]
fn a_struck_run_is_left_out_of_its_own_value() {
    let sheet = Twins::new(&["a,b", "x,p|{q}", "y,p{|q|}r", "z,{25} 32"]);
    assert_has(&sheet.refusal(""), &["row 2, column `b`", "a part of it", "`struck`"]);
    assert_eq!(sheet.read(SKIP), table("a,b", "x,p y,p y,r z,32"));
    assert_eq!(Twins::new(&["a,b", "x,p|{q}"]).read(KEEP), table("a,b", "x,p x,q"));
}

#[test]
fn a_merged_cell_outlives_one_of_its_rows() {
    let sheet = Twins::new(&["a,b", "S,~red", ",blue"]).merge("A2:A3");
    assert_eq!(sheet.read(SKIP), table("a,b", "S,blue"));
    let sheet = Twins::new(&["a,b", "~S,~red", ",blue"]).merge("A2:A3");
    assert_has(&sheet.refusal(SKIP), &["row 3, column `a`"]);
}

#[test]
fn a_struck_header_is_never_skipped_and_a_struck_title_does_not_matter() {
    let sheet = Twins::new(&["~a,~b", "x,p", "y,q"]);
    assert_has(&sheet.refusal(""), &["row 1, column `a`", "`struck`"]);
    assert_has(&sheet.refusal(SKIP), &["row 1, column `a`"]);
    assert_eq!(sheet.read(KEEP), table("a,b", "x,p y,q"));
    assert_eq!(Twins::new(&["~Draft", "a,b", "x,p"]).read(""), table("a,b", "x,p"));
}

#[test]
fn the_style_of_a_row_strikes_its_cells() {
    let struck = Format::new().set_font_strikethrough();
    let in_xlsx = xlsx(|sheet| {
        sheet
            .set_row_format(4, &struck)?
            .write_row(3, 1, ["x", "1"])?
            .write(4, 1, "y")?
            .write(4, 2, 2)
    });
    let row = ods_row(&[("y", ""), ("2", r#"office:value="2""#)]);
    let row = row.replacen('>', r#" table:default-cell-style-name="struck">"#, 1);
    let in_ods = styled_ods(STRUCK_STYLES, &(ods_row(&[("x", ""), ("1", "")]) + &row));
    for bytes in [in_xlsx, in_ods] {
        assert_has(&read(&bytes).unwrap_err(), &["column `a`", "`struck`"]);
        assert_eq!(read_as(SKIP, &bytes), table("a,b", "x,1"));
    }
}

#[test]
fn a_conditional_strike_can_only_be_kept() {
    let rule = ConditionalFormatFormula::new()
        .set_rule("=TODAY()>50000")
        .set_format(Format::new().set_font_strikethrough());
    let in_xlsx =
        xlsx(|sheet| sheet.write_row(3, 1, ["x", "p"])?.add_conditional_format(3, 2, 9, 2, &rule));
    let style = r#"<style:style style:name="maybe" style:family="table-cell"><style:map style:apply-style-name="gone"/></style:style>"#;
    let row = ods_row(&[("x", ""), ("p", r#"table:style-name="maybe""#)]);
    for bytes in [in_xlsx, styled_ods(&format!("{STRUCK_STYLES}{style}"), &row)] {
        assert_has(&read_as(SKIP, &bytes).unwrap_err(), &["column `b`", "conditional", "`keep`"]);
        assert_eq!(read_as(KEEP, &bytes), table("a,b", "x,p"));
    }
}
