//! Spreadsheets: xlsx and ods.

use revisor::intake::Dialect;
use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};

use crate::assert_has;
use crate::files::{read, read_with, table};
use crate::samples::zip;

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

/// With the header `a`, `b` in its first row.
pub fn ods(rows: &str) -> Vec<u8> {
    let header = format!("<table:table-row>{}{}</table:table-row>", text("a", ""), text("b", ""));
    let rest = r#"<table:table-row table:number-rows-repeated="1048000"><table:table-cell table:number-columns-repeated="16384"/></table:table-row>"#;
    zip(&[("content.xml", format!(r#"<office:document-content><table:table table:name="one">{header}{rows}{rest}</table:table></office:document-content>"#).as_bytes())])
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
fn a_number_is_what_was_typed_unless_its_format_says_more() {
    let cases = [
        (5.0, "General", "5"),
        (5.0, "0.00", "5"),
        (0.1 + 0.2, "General", "0.3"),
        (1234.0, "#,##0", "1234"),
        (7.0, "000", "007"),
        (0.15, "0%", "15%"),
        (5.0, "0\"kW\"", "5kW"),
        (1234.0, "00-000", "01-234"),
        (46_388.0, "yyyy-mm-dd", "2027-01-01"),
        (1.5, "[h]:mm", "36:00:00"),
    ];
    for (number, format, value) in cases {
        let bytes = xlsx(|sheet| {
            sheet
                .write_number_with_format(3, 1, number, &Format::new().set_num_format(format))?
                .write(3, 2, "007")
        });
        assert_eq!(read(bytes), table("a,b", &format!("{value},007")), "{format}");
    }
    let rows = [
        ods_row(&[("5,00", r#"office:value="5""#), ("007", r#"office:value="7""#)]),
        ods_row(&[("15%", r#"office:value="0.15""#), ("R&amp;D", "")]),
    ];
    assert_eq!(read(ods(&rows.concat())), table("a,b", "5,007 15%,R&D"));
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
