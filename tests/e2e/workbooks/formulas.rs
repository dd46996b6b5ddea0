//! A formula counts by its result, if it has one.

use revisor::api::Dialect;
use revisor::config::Limits;
use revisor::intake::Reader;
use revisor_rules::Kb;
use rust_xlsxwriter::Formula;

use super::{ods, read_as, xlsx, xlsx_of};
use crate::assert_has;
use crate::files::{read, table};

fn xlsx_with(cell: &str) -> Vec<u8> {
    xlsx_of(&format!("<x:row><x:c><x:v>1</x:v></x:c>{cell}</x:row>"), "")
}

fn ods_with(attributes: &str, paragraph: &str) -> Vec<u8> {
    ods(&format!(
        r#"<table:table-row><table:table-cell office:value="1"/>
        <table:table-cell table:formula="of:=[.C2]" {attributes}>{paragraph}</table:table-cell></table:table-row>"#
    ))
}

/// Of column `b`, before the schema gives an empty cell its meaning.
fn texts(settings: &str, bytes: &[u8]) -> Vec<String> {
    let dialect = Dialect { plain: true, ..toml::from_str(settings).unwrap() };
    let (limits, kb) = (Limits::default(), Kb::default());
    let reader = Reader::new(&dialect, &limits, &kb);
    reader.read(None, bytes).unwrap().columns.remove(1).texts
}

#[test]
fn a_zero_in_place_of_a_result_is_refused() {
    let in_xlsx = xlsx(|sheet| sheet.write(3, 1, 1)?.write(3, 2, Formula::new("=B4+1")));
    for bytes in [in_xlsx, ods_with(r#"office:value-type="float" office:value="0""#, "")] {
        assert_has(&read(&bytes).unwrap_err(), &["column `b`", "never calculated", "`formulas`"]);
        assert_eq!(read_as("formulas = 'stored'", &bytes), table("a,b", "1,0"));
    }
}

#[test]
fn a_formula_with_no_result_is_not_an_empty_cell() {
    for bytes in [
        xlsx_with("<x:c><x:f>C2</x:f></x:c>"),
        xlsx_with("<x:c><x:f>C2</x:f><x:v/></x:c>"),
        xlsx_with(r#"<x:c t="str"><x:f t="shared" si="0"/></x:c>"#),
        ods_with("", ""),
        ods_with(r#"office:value-type="string""#, ""),
        ods_with(r#"office:value-type="float""#, "<text:p/>"),
    ] {
        for settings in ["", "formulas = 'stored'"] {
            let refusal = read_as(settings, &bytes).unwrap_err();
            assert_has(&refusal, &["row 2, column `b`", "never calculated", "`formulas`"]);
        }
        assert_eq!(texts("formulas = 'empty'", &bytes), [""]);
    }
}

#[test]
fn a_calculated_result_counts_also_when_it_is_zero_or_empty() {
    for (bytes, text) in [
        (xlsx_with("<x:c><x:f>C2</x:f><x:v>0</x:v></x:c>"), "0"),
        (xlsx_with(r#"<x:c t="str"><x:f>C2</x:f><x:v></x:v></x:c>"#), ""),
        (xlsx_with("<x:c><x:f>100.1-100</x:f><x:v>9.9999999999994316E-2</x:v></x:c>"), "0.1"),
        (xlsx(|sheet| sheet.write(3, 2, Formula::new("=1+1").set_result("2"))), "2"),
        (ods_with(r#"office:value="0""#, "<text:p>0</text:p>"), "0"),
        (ods_with(r#"office:value="0.0999999999999943""#, "<text:p>0.1</text:p>"), "0.1"),
        (ods_with("", "<text:p/>"), ""),
        (ods_with(r#"office:value-type="string" office:string-value="""#, ""), ""),
    ] {
        assert_eq!(texts("", &bytes), [text]);
    }
}
