//! Spreadsheets: xlsx, xls and ods.

mod formulas;
mod headers;
mod numbers;
mod struck;
mod twins;
mod xls;

use revisor::api::Dialect;
use revisor_harness::RowSet;
use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};

use self::twins::Twins;
use crate::assert_has;
use crate::files::{read, read_with, table};
use crate::samples::zip;

/// With settings in TOML.
fn read_as(settings: &str, bytes: impl AsRef<[u8]>) -> Result<(String, RowSet), String> {
    read_with(&toml::from_str(settings).unwrap(), bytes)
}

/// With the header `a`, `b` in its third row.
pub fn xlsx(
    fill: impl FnOnce(&mut Worksheet) -> Result<&mut Worksheet, rust_xlsxwriter::XlsxError>,
) -> Vec<u8> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet
        .merge_range(0, 1, 0, 2, "A merged title", &Format::new())
        .unwrap()
        .write_row(2, 1, ["a", "b"])
        .unwrap();
    fill(sheet).unwrap();
    workbook.add_worksheet();
    workbook.save_to_buffer().unwrap()
}

/// From the XML of its rows and of its workbook's settings, with the header `a`, `b`.
fn xlsx_of(rows: &str, settings: &str) -> Vec<u8> {
    let name = |name| format!(r#"<x:c t="inlineStr"><x:is><x:t>{name}</x:t></x:is></x:c>"#);
    let header = format!("<x:row>{}{}</x:row>", name("a"), name("b"));
    let sheet = format!("<x:worksheet><x:sheetData>{header}{rows}</x:sheetData></x:worksheet>");
    let workbook =
        format!(r#"<workbook><sheets><sheet name="one" r:id="1"/></sheets>{settings}</workbook>"#);
    let links = r#"<Relationships><Relationship Id="1" Type="/worksheet" Target="/xl/One.xml"/></Relationships>"#;
    zip(&[
        ("xl/workbook.xml", workbook.as_bytes()),
        ("xl/_rels/workbook.xml.rels", links.as_bytes()),
        ("xl/one.xml", sheet.as_bytes()),
    ])
}

/// With the header `a`, `b` in its first row.
pub fn ods(rows: &str) -> Vec<u8> {
    styled_ods("", rows)
}

fn styled_ods(styles: &str, rows: &str) -> Vec<u8> {
    let header = format!("<table:table-row>{}{}</table:table-row>", text("a", ""), text("b", ""));
    let rest = r#"<table:table-row table:number-rows-repeated="1048000"><table:table-cell table:number-columns-repeated="16384"/></table:table-row>"#;
    zip(&[("content.xml", format!(r#"<office:document-content><office:automatic-styles>{styles}</office:automatic-styles><table:table table:name="one">{header}{rows}{rest}</table:table></office:document-content>"#).as_bytes())])
}

fn text(shown: &str, attributes: &str) -> String {
    format!("<table:table-cell {attributes}><text:p>{shown}</text:p></table:table-cell>")
}

pub fn ods_row(cells: &[(&str, &str)]) -> String {
    format!(
        "<table:table-row>{}</table:table-row>",
        cells.iter().map(|(shown, attributes)| text(shown, attributes)).collect::<String>()
    )
}

#[test]
fn a_merged_cell_holds_for_all_its_rows() {
    let bytes = xlsx(|sheet| {
        sheet
            .merge_range(3, 1, 4, 1, "S", &Format::new())?
            .write_column(3, 2, ["red", "blue", "green"])?
            .write(5, 1, "M")
    });
    assert_eq!(read(bytes), table("a,b", "S,red S,blue M,green"));
    let covered = format!(
        "<table:table-row><table:covered-table-cell/>{}</table:table-row>",
        text("blue", "")
    );
    assert_eq!(
        read(ods(&(ods_row(&[("S", r#"table:number-rows-spanned="2""#), ("red", "")]) + &covered))),
        table("a,b", "S,red S,blue")
    );
    assert_eq!(
        read(ods(&ods_row(&[("x", r#"table:number-columns-repeated="2""#)]))),
        table("a,b", "x,x")
    );
}

#[test]
fn failed_formulas_and_cells_far_away_are_refused() {
    assert_has(
        &read(xlsx(|sheet| {
            sheet.write(3, 1, "x")?.write(3, 2, Formula::new("=1/0").set_result("#DIV/0!"))
        }))
        .unwrap_err(),
        &["row 4", "formula"],
    );
    assert_has(
        &read(ods(&ods_row(&[("x", ""), ("Err:502", r#"calcext:value-type="error""#)])))
            .unwrap_err(),
        &["row 2", "formula"],
    );
    assert_has(
        &read(xlsx(|sheet| sheet.write_row(3, 1, ["x", "p"])?.write(1_048_575, 16_383, "far")))
            .unwrap_err(),
        &["row 1048576"],
    );
}

#[test]
fn one_of_several_sheets_must_be_named() {
    let mut workbook = Workbook::new();
    for (name, value) in [("Old", "x"), ("New", "y")] {
        workbook.add_worksheet().set_name(name).unwrap().write_column(0, 0, ["a", value]).unwrap();
    }
    let bytes = workbook.save_to_buffer().unwrap();
    assert_has(&read(&bytes).unwrap_err(), &["set `sheet` to one of `Old`, `New`"]);
    assert_eq!(
        read_with(&Dialect { sheet: Some("new".into()), ..Dialect::default() }, &bytes),
        table("a", "y")
    );
}

#[test]
fn what_a_merge_hides_is_not_data() {
    let sheet = Twins::new(&["a,b", "S,red", "old,blue", "~old,", "M,green"]).merge("A2:A4");
    assert_eq!(sheet.read(""), table("a,b", "S,red S,blue M,green"));
    let sheet = Twins::new(&["a,b,c", "x,none,old"]).merge("B2:C2");
    assert_eq!(sheet.read(""), table("a,b,c", "x,none,none"));
    let sheet = Twins::new(&["a,b", ",red", "old,blue"]).merge("A2:A3");
    assert_has(&sheet.refusal(""), &["row 2, column `a`", "empty, like 1 more"]);
}

#[test]
fn a_merge_across_the_table_is_not_a_row() {
    let sheet = Twins::new(&["a,b", "Small pumps,", "x,p"]).merge("A2:B2");
    assert_has(&sheet.refusal(""), &["row 2", "subheading"]);
}

#[test]
fn merges_are_found_behind_many_rows() {
    let bytes = xlsx(|sheet| {
        for row in 3..5000 {
            sheet.write_row(row, 1, ["</sheetData>", "p"])?;
        }
        sheet.merge_range(5000, 1, 5001, 1, "y", &Format::new())?.write_column(5000, 2, ["q", "r"])
    });
    assert_eq!(read(bytes), table("a,b", "</sheetData>,p y,q y,r"));
}

#[test]
fn hidden_rows_are_read_like_the_others() {
    let bytes = xlsx(|sheet| sheet.write_row(3, 1, ["x", "p"])?.set_row_hidden(3));
    assert_eq!(read(bytes), table("a,b", "x,p"));
    let row = ods_row(&[("x", ""), ("p", "")]);
    let hidden = row.replacen('>', r#" table:visibility="collapse">"#, 1);
    assert_eq!(read(ods(&hidden)), table("a,b", "x,p"));
}

#[test]
fn xlsx_is_read_with_prefixes_inline_text_and_no_positions() {
    let rows = r#"<x:row><x:c t="inlineStr"><x:is><x:t>R&amp;D_x005F_x</x:t><x:rPh><x:t>no</x:t></x:rPh></x:is></x:c>
        <x:c t="d"><x:v>2027-01-02T00:00:00Z</x:v></x:c></x:row>
        <x:row><x:c t="b"><x:v>1</x:v></x:c><x:c><x:v>1E-3</x:v></x:c></x:row>"#;
    assert_eq!(read(xlsx_of(rows, "")), table("a,b", "R&D_x,2027-01-02 true,0.001"));
}

#[test]
fn a_workbook_that_is_cut_or_blown_up_is_refused() {
    let cut = zip(&[("content.xml", b"<table:table><table:table-row>")]);
    assert_has(&read(cut).unwrap_err(), &["ends too soon"]);
    let repeated = ods_row(&[("x", r#"table:number-columns-repeated="4000000000""#)]);
    assert_has(&read(ods(&repeated)).unwrap_err(), &["row 2", "too many columns"]);
    let wide = ods_row(&[("x", r#"table:number-columns-repeated="16000""#)]);
    assert_has(&read(ods(&wide)).unwrap_err(), &["limit of 250 columns"]);
    let long = ods_row(&[("x", ""), (&"p|".repeat(100_000), "")]);
    assert_has(&read(ods(&long)).unwrap_err(), &["row 2, column `b`", "limit of 131072 bytes"]);
    let backwards = xlsx_of(r#"<x:row r="9"/><x:row r="8"/>"#, "");
    assert_has(&read(backwards).unwrap_err(), &["out of order"]);
}
