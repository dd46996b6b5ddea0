//! Numbers and dates under their formats.

use std::collections::BTreeSet;

use revisor::api::Dialect;
use revisor::config::Limits;
use revisor::intake::Reader;
use revisor_rules::Kb;
use rust_xlsxwriter::Format;

use super::{ods, ods_row, styled_ods, xlsx, xlsx_of};
use crate::assert_has;
use crate::files::{read, table};

const SHOWN: &str = "numbers = 'shown'";
const UNROUNDED: &str = "numbers = 'unrounded'";
const STORED: &str = "numbers = 'stored'";

/// The different texts of the first column, in order.
fn texts(settings: &str, bytes: &[u8]) -> Result<Vec<String>, String> {
    let dialect = Dialect { plain: true, ..toml::from_str(settings).unwrap() };
    let (limits, kb) = (Limits::default(), Kb::default());
    let reader = Reader::new(&dialect, &limits, &kb);
    let mut sheet = reader.read(None, bytes).map_err(|faults| faults.to_string())?;
    Ok(sheet.columns.remove(0).texts)
}

/// Numbers with their format codes, from row 4 on.
fn column(cells: &[(f64, &str)]) -> Vec<u8> {
    xlsx(|sheet| {
        for (row, (number, code)) in (3..).zip(cells) {
            sheet.write_with_format(row, 1, *number, &Format::new().set_num_format(*code))?;
            sheet.write(row, 2, "x")?;
        }
        Ok(sheet)
    })
}

#[track_caller]
fn assert_reads(cases: &[(f64, &str, &str)]) {
    for (number, code, text) in cases {
        let texts = texts("", &column(&[(*number, code)]));
        assert_eq!(texts, Ok(vec![text.to_string()]), "{number} under {code}");
    }
}

#[test]
fn a_format_that_only_lays_out_a_number_leaves_it_bare() {
    let accounting = r#"_(* #,##0_);_(* \(#,##0\);_(* "-"_);_(@_)"#;
    assert_reads(&[
        (5.0, "General", "5"),
        (5.0, "0.00", "5"),
        (5.0, "@", "5"),
        (5.0, "+0;-0", "5"),
        (0.1 + 0.2, "General", "0.3"),
        (0.1 + 0.2, "0.0", "0.3"),
        (4.35 - 4.3, "0.00", "0.05"),
        (1.000_000_000_000_01, "General", "1.00000000000001"),
        (1234.0, "#,##0", "1234"),
        (1234.0, "# ##0", "1234"),
        (1500.0, "0.00E+00", "1500"),
        (-7.0, "0;[Red]0", "-7"),
        (-7.0, accounting, "-7"),
        (0.0, accounting, "0"),
    ]);
}

#[test]
fn a_format_that_says_more_is_read_as_shown() {
    assert_reads(&[
        (25.0, r#""DN "General"#, "DN 25"),
        (-2.5, r#"General" mm""#, "-2.5 mm"),
        (7.0, "000", "007"),
        (0.15, "0%", "15%"),
        (0.07, "0.0%", "7.0%"),
        (5.0, r#"0"kW""#, "5kW"),
        (45.0, "0°", "45°"),
        (1500.0, r#"#,##0" rpm""#, "1,500 rpm"),
        (1500.0, r#"0.0,"k""#, "1.5k"),
        (5.0, r"0.00\ [$€-407]", "5.00 €"),
        (1234.0, "00-000", "01-234"),
        (10_203.0, r"00\.00\.00", "01.02.03"),
        (1.25, "# ?/?", "1 1/4"),
        (1.0 / 3.0, "# ??/??", "1/3"),
        (2.0, r#"# ?/?\""#, "2\""),
        (0.5, "# ?/16", "8/16"),
        (0.3, "?/10", "3/10"),
        (12_500.0, r#"##0.0E+0" Pa""#, "12.5E+3 Pa"),
        (0.0, r#"0;-0;"none""#, "none"),
        (-3.0, r#"0" up";0" down""#, "3 down"),
        (50.0, r#"[<10]"S"0;[<100]"M"0;"L"0"#, "M50"),
    ]);
}

#[test]
fn dates_and_times_are_iso() {
    assert_reads(&[
        (46_388.0, "yyyy-mm-dd", "2027-01-01"),
        (46_388.0, "[$-409]mmm-yy;@", "2027-01-01"),
        (46_388.75, "d.m.yyyy h:mm AM/PM", "2027-01-01T18:00:00"),
        (59.0, "m/d/yy", "1900-02-28"),
        (1.0 / 3.0, "h:mm", "08:00:00"),
        (1.25 / 86_400.0, "mm:ss.00", "00:00:01.25"),
        (1.5, "[h]:mm", "36:00:00"),
    ]);
}

#[test]
fn what_a_format_rounds_or_hides_is_refused_until_a_setting_settles_it() {
    // Then as shown, unrounded and as stored.
    let cases = [
        (2.5, r#"0" kW""#, Some("3 kW"), "2.5 kW", "2.5"),
        (1.005, "0.00", Some("1.01"), "1.005", "1.005"),
        (0.125, "0%", Some("13%"), "12.5%", "0.125"),
        (1500.0, r#"0,"k""#, Some("2k"), "1.5k", "1500"),
        (2000.0, "0,", Some("2"), "2000", "2000"),
        (-7.0, "0;0", Some("7"), "-7", "-7"),
        (-7.0, r#"0" V";[Red]0" V""#, Some("7 V"), "-7 V", "-7"),
        (5.0, ";;;", Some(""), "5", "5"),
        (0.0, "#", Some(""), "0", "0"),
        (0.3, "# ?/?", None, "0.3", "0.3"),
        (
            1_234_567_890_123_456.0,
            "0",
            Some("1234567890123460"),
            "1234567890123456",
            "1234567890123456",
        ),
        (46_388.75, "yyyy-mm-dd", Some("2027-01-01"), "2027-01-01T18:00:00", "2027-01-01T18:00:00"),
        (46_402.0, "mmm-yy", Some("2027-01-01"), "2027-01-15", "2027-01-15"),
        (46_389.0, "d-mmm", None, "2027-01-02", "2027-01-02"),
        (1.5, "h:mm", Some("12:00:00"), "36:00:00", "36:00:00"),
    ];
    for (number, code, shown, unrounded, stored) in cases {
        let bytes = column(&[(number, code)]);
        assert_has(&texts("", &bytes).expect_err(code), &["row 4, column `a`", "`numbers`"]);
        assert_eq!(texts(SHOWN, &bytes).ok(), shown.map(|text| vec![text.to_owned()]), "{code}");
        assert_eq!(texts(UNROUNDED, &bytes).unwrap(), [unrounded]);
        assert_eq!(texts(STORED, &bytes).unwrap(), [stored]);
    }
}

#[test]
fn a_format_that_is_not_certain_is_not_guessed() {
    for code in ["[DBNum1]0", "0 mm", "00.0E+0", "0%%", r#"[>9]0" big";0" small""#, "0\"open"] {
        let bytes = column(&[(-5.0, code)]);
        assert_has(&texts(SHOWN, &bytes).expect_err(code), &["not certain", "`stored`"]);
        assert_eq!(texts(STORED, &bytes).unwrap(), ["-5"]);
    }
}

#[test]
fn text_is_shown_or_hidden_by_its_format_too() {
    let under = |code: &str| {
        xlsx(|sheet| sheet.write_with_format(3, 1, "8", &Format::new().set_num_format(code)))
    };
    assert_eq!(texts("", &under("0.00")).unwrap(), ["8"]);
    assert_eq!(texts("", &under(r#""M"@"#)).unwrap(), ["M8"]);
    assert_has(&texts("", &under(";;;")).unwrap_err(), &["hides `8`", "`numbers`"]);
}

#[test]
fn two_numbers_that_look_alike_are_refused_under_any_setting() {
    let constant = r#""yes";"yes";"no""#;
    for cells in [
        [(1.0, constant), (2.0, constant)],
        [(0.05, "0%"), (5.0, r#"0"%""#)],
        [(5.0, r#"0" m""#), (5e6, r#"0,," M""#)],
        [(2.5, r#"0" kW""#), (3.0, r#"0" kW""#)],
    ] {
        let refusal = texts(SHOWN, &column(&cells)).unwrap_err();
        assert_has(&refusal, &["row 5, column `a`", "in row 4", "`numbers`"]);
    }
}

#[test]
fn stored_numbers_keep_all_their_digits() {
    let row = |digits| format!("<x:row><x:c><x:v>{digits}</x:v></x:c></x:row>");
    let numbers = ["89420310000000000001", "89420310000000000002"];
    let bytes = xlsx_of(&numbers.map(row).concat(), "");
    assert_has(&texts("", &bytes).unwrap_err(), &["row 2", "`numbers`"]);
    assert_eq!(texts(STORED, &bytes).unwrap(), numbers);
}

#[test]
fn ods_is_read_by_its_formats_and_not_by_the_locale_of_its_text() {
    let whole = r#"<number:number number:decimal-places="0" number:min-integer-digits="1"/>"#;
    let tenths = whole.replace("places=\"0", "places=\"1");
    let text = |text: &str| format!("<number:text>{text}</number:text>");
    let code = r#"<number:number number:decimal-places="0" number:min-integer-digits="5"><number:embedded-text number:position="3">-</number:embedded-text></number:number>"#;
    let fraction =
        r#"<number:fraction number:min-integer-digits="0" number:max-denominator-value="9"/>"#;
    let map = r#"<style:map style:condition="value()&gt;=0" style:apply-style-name="positive"/>"#;
    let day = "<number:day/><number:month/><number:year/>";
    let float = |value: f64| (value, format!(r#"office:value="{value}""#));
    let cases = [
        ("number", text("DN ") + "<number:number/>", float(25.0), r#""DN "General"#),
        ("number", tenths.clone(), float(5.0), "0.0"),
        ("number", tenths.clone() + &text(" kW"), float(2.5), r#"0.0" kW""#),
        ("number", tenths + &text(" kW"), float(2.25), r#"0.0" kW""#),
        ("percentage", whole.to_owned() + &text("%"), float(0.125), "0%"),
        ("number", code.into(), float(1234.0), "00-000"),
        ("number", fraction.into(), float(1.25), "# ?/?"),
        ("number", text("n") + whole + map, float(-3.0), r#"0;"n"0"#),
        ("number", text(""), float(3.0), ";;;"),
        (
            "date",
            day.into(),
            (46_388.75, r#"office:date-value="2027-01-01T18:00:00""#.into()),
            "d.m.yy",
        ),
        (
            "time",
            "<number:hours/><number:minutes/>".into(),
            (0.75, r#"office:time-value="PT18H00M00S""#.into()),
            "h:mm",
        ),
    ];
    for (kind, parts, (number, value), code) in cases {
        let styles = format!(
            r#"<number:number-style style:name="positive">{whole}</number:number-style>
            <number:{kind}-style style:name="N">{parts}</number:{kind}-style>
            <style:style style:name="C" style:family="table-cell" style:data-style-name="N"/>"#
        );
        let attributes = format!(r#"table:style-name="C" {value}"#);
        let in_ods = styled_ods(&styles, &ods_row(&[("2,5", &attributes), ("x", "")]));
        let in_xlsx = column(&[(number, code)]);
        for settings in ["", SHOWN, UNROUNDED, STORED] {
            let expected = texts(settings, &in_xlsx).map_err(|text| text.replace("row 4", "row 2"));
            assert_eq!(texts(settings, &in_ods), expected, "{code} with {settings}");
        }
    }
}

#[test]
fn an_ods_number_with_no_format_is_checked_against_its_text() {
    let rows = [
        ods_row(&[("5,00", r#"office:value="5""#), ("007", r#"office:value="7""#)]),
        ods_row(&[("15%", r#"office:value="0.15""#), ("R&amp;D", "")]),
    ];
    assert_eq!(read(ods(&rows.concat())), table("a,b", "5,007 15%,R&D"));
    let rounded = ods(&ods_row(&[("3 kW", r#"office:value="2.5""#), ("x", "")]));
    assert_has(&read(rounded).unwrap_err(), &["`2.5` is shown as `3 kW`"]);
}

#[test]
fn different_numbers_never_become_one_value() {
    const PIECES: [&str; 24] = [
        "0", "0", "00", "#", "?", ".0", ".0#", ",", "%", "General", "\"k\"", "\"0\"", "-", " ",
        ";", ";", "[<5]", "[Red]", " ?/?", "E+0", "yyyy", "mmm", "h:mm", "@",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..300 {
        let mut code = || (0..rng.usize(1..4)).map(|_| rng.choice(PIECES).unwrap()).collect();
        let codes: [String; 2] = [code(), code()];
        let unit = rng.choice([1.0, 1.0, 0.125, 500.0, 1e14]).unwrap();
        let steps: BTreeSet<i8> = (0..3).map(|_| rng.i8(-2..12)).collect();
        let cell = |step: &i8| (f64::from(*step) * unit, rng.choice(&codes).unwrap().as_str());
        let cells: Vec<_> = steps.iter().map(cell).collect();
        let bytes = column(&cells);
        for settings in ["", SHOWN, UNROUNDED, STORED] {
            let Ok(texts) = texts(settings, &bytes) else { continue };
            // A hidden number that is read as shown is no value at all.
            if settings != SHOWN || !texts.contains(&String::new()) {
                assert_eq!(texts.len(), cells.len(), "{cells:?} with {settings}: {texts:?}");
                accepted += 1;
            }
        }
    }
    assert!(accepted > 400, "only {accepted} were read");
}
