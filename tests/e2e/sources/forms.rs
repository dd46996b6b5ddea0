//! Each form of file, with no settings, with its own, and with those that `inspect` drafts.

use rust_xlsxwriter::Workbook;

use super::{inspect, read};
use crate::assert_has;

#[derive(Clone, Copy, PartialEq)]
enum Bare {
    Refused,
    Noted,
}
use Bare::{Noted, Refused};

const PAIRS: &str = "t row t column: bus diesel; van diesel; van petrol";

/// A file, what becomes of it with no settings, the first setting that it needs, and its right reading.
const FORMS: &[(&str, Bare, &str, &str)] = &[
    ("a\\b,p,q,Total\nk,x,(x),2\nl,,x*,1\n", Refused, "matrix", "a b: k p; k q; l q"),
    ("a,p,q\nk,O,O\nl,X,O\n", Noted, "matrix", "a t column: k p; k q; l q"),
    ("a,b\nx,\"XS, S\"\ny,M\n", Noted, "list", "a b: x S; x XS; y M"),
    (
        "a,b\nx,\"p, q\"\ny,p;r\nz,p\nz,q\nz,r\n",
        Refused,
        "list",
        "a b: x p; x q; y p; y r; z p; z q; z r",
    ),
    ("a,b\nx,p\nditto,q\n", Noted, "fill_down", "a b: x p; x q"),
    ("a,released\nx,x\ny,\n", Refused, "where", "a: x"),
    ("a,n_from,n_to\nx,1,2.0\ny,2,present\n", Refused, "ranges", "a n: x 1; x 2; y 2"),
    (
        "a;Tag von;Tag bis\nx;31.01.2027;1.2.2027\n",
        Noted,
        "ranges",
        "a Tag: x 2027-01-31; x 2027-02-01",
    ),
    ("part,body,Notes\nP1,van,\nP2,bus,two\n", Refused, "ignore", "part body: P1 van; P2 bus"),
    ("part,body,Comment\nP1,van,one\nP2,bus,two\n", Noted, "ignore", "part body: P1 van; P2 bus"),
    ("part,body,spare\nP1,van,\nP2,bus,\n", Refused, "ignore", "part body: P1 van; P2 bus"),
    (
        "coat,cut,size\nParka,slim,S\n,,M\n,wide,M\nVest,wide,L\n",
        Refused,
        "fill_down",
        "coat cut size: Parka slim M; Parka slim S; Parka wide M; Vest wide L",
    ),
    ("part,seal\nP1,\nP2,NBR\n", Refused, "empty", "part seal: P1 none; P2 NBR"),
    (",petrol,diesel\nvan,x,X\nbus,,x\n", Refused, "matrix", PAIRS),
    (";petrol;diesel\nvan;✓;✓\nbus;✗;✓\n", Refused, "matrix", PAIRS),
    ("t row,petrol,diesel\nvan,yes,yes\nbus,no,yes\n", Noted, "matrix", PAIRS),
    (
        "body\\fuel,petrol,diesel\nvan,S,O\nbus,-,S\n",
        Refused,
        "matrix",
        "body fuel: bus diesel; van diesel; van petrol",
    ),
    (",red,blue\n1,x,\n2,x,x\n", Refused, "matrix", "t row t column: 1 red; 2 blue; 2 red"),
    (
        "model,trim,red,blue\nA,base,●,\nA,top,●,●\n",
        Refused,
        "matrix",
        "model trim t column: A base red; A top blue; A top red",
    ),
    ("a,b\nx,\"p, q\"\ny,\"q, r\"\n", Refused, "list", "a b: x p; x q; y q; y r"),
    ("a,b\nx,p;q\ny,p\nz,q\n", Refused, "list", "a b: x p; x q; y p; z q"),
    ("a,b\nx,\"p\nq\"\ny,q\n", Refused, "list", "a b: x p; x q; y q"),
    ("a,b\nx,S/M\ny,S\nz,M\n", Noted, "list", "a b: x M; x S; y S; z M"),
    ("a,b\nx,\"[\"\"p\"\", \"\"q\"\"]\"\n", Refused, "list", "a b: x p; x q"),
    ("a,b\nx,ALL\ny,p\nz,q\n", Noted, "any", "a b: x p; x q; y p; z q"),
    ("a,b,Valid\nx,p,yes\ny,p,no\ny,q,yes\n", Noted, "where", "a b: x p; y q"),
    ("a,b,forbidden\nx,p,\ny,p,x\n", Refused, "where", "a b: x p"),
    ("a,status\nx,current\ny,discontinued\n", Noted, "where", "a: x"),
    ("a,year\nx,2008-2010\ny,2009\n", Refused, "type", "a year: x 2008; x 2009; x 2010; y 2009"),
    (
        "a,From year,To year\nx,2008,2010\ny,2009,2009\n",
        Noted,
        "ranges",
        "a year: x 2008; x 2009; x 2010; y 2009",
    ),
    ("a,n_min,n_max\nx,1,3\ny,2,\n", Refused, "ranges", "a n: x 1; x 2; x 3; y 2; y 3"),
    (
        "item,Option1 Name,Option1 Value,Option2 Name,Option2 Value\ncap,size,S,colour,red\ncap,,M,,red\ncap,,,,\nbag,colour,blue,,\n",
        Refused,
        "pairs",
        "item size colour: bag none blue; cap M red; cap S red",
    ),
    (
        "item,attribute,value\ncap,size,S\ncap,size,M\ncap,colour,red\nbag,colour,blue\n",
        Noted,
        "pairs",
        "item size colour: bag none blue; cap M red; cap S red",
    ),
    (
        "SKU,Parent,A name,A value(s),B name,B value(s)\ntee,,size,\"S, M\",colour,\"red, blue\"\ntee-1,tee,size,,colour,red\nbag,,colour,blue,,\n",
        Refused,
        "pairs",
        "Parent size colour: bag none blue; tee M red; tee S red",
    ),
];

#[test]
fn each_form_names_its_setting_and_is_read_right_with_the_draft() {
    for (text, bare, setting, right) in FORMS {
        let files = [("t.csv", text.as_bytes())];
        let message = match read(&files, "") {
            Ok((_, notes)) if *bare == Noted => notes,
            Err(refusal) if *bare == Refused => refusal,
            other => panic!("{text}: {other:?}"),
        };
        let drafted = inspect(&files, "");
        assert_has(&format!("{text}: {message}"), &[&format!("set `{setting}`")]);
        assert_eq!(
            read(&files, &drafted.schema).map(|(tables, _)| tables).as_deref(),
            Ok(*right),
            "{}",
            drafted.schema
        );
        assert!(inspect(&files, &drafted.schema).reasons.is_empty(), "{text}");
    }
}

#[test]
fn a_form_with_one_reading_needs_no_setting() {
    for (text, right) in [
        ("a,b\nx,p\nA,B\ny,q\n", "a b: x p; y q"),
        ("Product:,Pumps\nOwner:,Bob\n\na,b\nx,p\n", "a b: x p"),
        ("a,b\n[-],[kW]\nx,5\n", "a b: x 5"),
        (",a,b\n0,x,p\n1,y,q\n,a,b\n0,z,q\n", "a b: x p; y q; z q"),
        ("Unnamed: 0,a\n7,x\n3,y\n", "a: x; y"),
        ("pump,Drive,\n,size,seal\nP1,S,NBR\n", "pump size seal: P1 S NBR"),
        (
            ",Front,,Rear,\nbike,size,tyre,size,tyre\nB,26,a,28,b\n",
            "bike Front size Front tyre Rear size Rear tyre: B 26 a 28 b",
        ),
    ] {
        assert_eq!(
            read(&[("t.csv", text.as_bytes())], "").map(|(tables, _)| tables).as_deref(),
            Ok(right)
        );
    }
}

#[test]
fn ordinary_values_get_no_word() {
    for text in [
        "a,b\nx,Vans\ny,\"Vans, Cargo Type\"\nz,\"Vans, Passenger Type\"\n",
        "a,b\nx,1\ny,5\nz,\"1,5\"\n",
        "a,b\nx,0-9\ny,10-19\n",
        "a,b\nx,010-020\ny,015\n",
        "a,b\nx,205/55 R16\ny,A/C\n",
        "p,q,r\nx,y,x\ny,x,x\n",
        "model,abs,esp\nA,yes,no\nA,yes,yes\n",
        "first name,last name\nAda,King\n",
    ] {
        assert_eq!(
            read(&[("t.csv", text.as_bytes())], "").map(|(_, notes)| notes).as_deref(),
            Ok(""),
            "{text}"
        );
    }
}

#[test]
fn an_empty_setting_or_a_declaration_confirms_the_literal_reading() {
    for (text, schema) in [
        ("a,b\nx,\"p, q\"\ny,q\n", "files.'*'.list = ''"),
        ("a,b\nx,-\ny,q\n", "files.'*'.any = []"),
        ("a,b,c\nk,x,-\nl,-,x\n", "files.'*' = { matrix = [], any = [] }"),
        ("a,year\nx,2008-2010\ny,2009\n", "attributes.year.type = 'text'"),
        ("a,notes\nx,p\n", "[attributes.notes]"),
        ("a,b,valid\nx,\"p, q\",1\ny,q,0\n", "files.'*'.plain = true"),
    ] {
        assert_eq!(
            read(&[("t.csv", text.as_bytes())], schema).map(|(_, notes)| notes).as_deref(),
            Ok(""),
            "{text}"
        );
    }
}

#[test]
fn settings_do_what_they_say_in_every_format() {
    let json =
        br#"[{"Item": "x", "b": ["p", "q"], "meta": {"a": 1}}, {"Item": "y", "b": "p,r|s"}]"#;
    let schema = "files.'T*' = { ignore = 'META', list = ',', rename = { item = 'a' } }";
    assert_eq!(read(&[("t.json", json)], schema).unwrap().0, "a b: x p; x q; y p; y r|s");
    let schema = "files.'*' = { matrix = ['a', 'b'], marks = ['✓'] }\nfiles.'t.csv'.marks = ['x']";
    assert_eq!(
        read(&[("t.csv", ",p,q\nk,✓,x\nl,x\n".as_bytes())], schema).unwrap().0,
        "a b: k q; l p"
    );
    let schema = "files.'*' = { keep = ['a', 'ok'], where = { ok = [1, 2] } }";
    assert_eq!(
        read(&[("t.csv", b"a,b,ok\nx,,1\ny,,2\nz,,3\n")], schema).unwrap().0,
        "a ok: x 1; y 2"
    );
    let schema = "files.'*'.ranges = { n = ['lo', 'hi'] }";
    assert_eq!(
        read(&[("t.csv", b"lo,hi,a\n1,3,x\n,,y\n")], schema).unwrap().0,
        "n a: 1 x; 1 y; 2 x; 2 y; 3 x; 3 y"
    );
}

#[test]
fn a_setting_that_does_not_fit_its_file_is_an_error() {
    let files = [("t.csv", "colour,b,c\nred,1,✓\nblue,yes,x\n".as_bytes())];
    for setting in [
        "ignore = ['color']",
        "keep = ['color']",
        "fill_down = ['color']",
        "where = { color = 'red' }",
        "pairs = [['color', 'b']]",
        "ranges = { n = ['color', 'b'] }",
        "list = { color = ',' }",
        "any = { color = '-' }",
        "parent = ['color', 'b']",
        "rename = { color = 'c' }",
    ] {
        let key = setting.split(' ').next().unwrap();
        let refusal = read(&files, &format!("[files.'*']\n{setting}")).unwrap_err();
        assert_has(
            &refusal,
            &[&format!("`{key}` names the column `color`"), "did you mean `colour`?"],
        );
    }
    for (setting, part) in [
        ("where = { colour = 'green' }", "it has only `red`, `blue`"),
        ("where = { b = 1 }", "`yes` says yes too"),
        ("matrix = ['colour', 'n']", "`marks`"),
        ("matrix = ['colour']", "`matrix` takes"),
        ("ignore = ['b']\nkeep = ['c']", "not both"),
        ("fill_dwn = ['b']", "unknown field `fill_dwn`"),
    ] {
        assert_has(&read(&files, &format!("[files.'*']\n{setting}")).unwrap_err(), &[part]);
    }
}

#[test]
fn a_column_gets_one_message() {
    let text = (0..100).fold("a,b\nx,p\n".to_owned(), |text, row| text + &format!(",q{row}\n"));
    let refusal = read(&[("t.csv", text.as_bytes())], "").unwrap_err();
    assert_eq!(refusal.lines().count(), 1, "{refusal}");
    assert_has(&refusal, &["row 3, column `a`", "99 more"]);
}

#[test]
fn notes_do_not_tie_tables_together() {
    let files: [(_, &[u8]); 2] =
        [("s.csv", b"a,Comment\nx,new\ny,old\n"), ("t.csv", b"b,comment\np,new\n")];
    assert_has(&read(&files, "").unwrap_err(), &["would tie this table to `t.csv`", "`ignore`"]);
    assert_eq!(inspect(&files, "").variants, Some(2u8.into()));
}

#[test]
fn the_files_of_one_table_are_united() {
    let files: [(_, &[u8]); 3] = [
        ("cars-2030.csv", b"year,model\n2030,A\n"),
        ("cars-2031.csv", b"Model;Year\nB;2031\n*;2032\n"),
        ("paint.csv", b"model,colour\nA|B,red\n"),
    ];
    let drafted = inspect(&files, "");
    assert_eq!(drafted.schema, "[files.\"cars-*.csv\"]\ntable = \"cars\"\n");
    let united = "year model: 2030 A; 2031 B; 2032 A; 2032 B\nmodel colour: A red; B red";
    assert_eq!(read(&files, &drafted.schema).unwrap().0, united);
    assert_has(
        &read(&files, "files.'*'.table = 'all'").unwrap_err(),
        &["`paint.csv`", "also has `colour`"],
    );
}

pub fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut workbook = Workbook::new();
    for (name, text) in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        for (row, line) in (0..).zip(text.lines()) {
            sheet.write_row(row, 0, line.split(',')).unwrap();
        }
    }
    workbook.save_to_buffer().unwrap()
}

#[test]
fn each_sheet_that_holds_a_table_is_one() {
    let book = workbook(&[
        ("Start", "Kept by engineering.\nOne sheet for each table."),
        ("range", "pump,size,Remark\nP1,S,\nP2,M,new"),
        ("colours", "colour\nred\nblue"),
        ("Change log", "date,what\n2027-01-01,made"),
        ("never.forbidden", "pump,colour\nP1,red"),
    ]);
    let files = [("book.xlsx", &book[..])];
    assert_has(&read(&files, "").unwrap_err(), &["`book.xlsx#range` column `Remark`"]);
    let drafted = inspect(&files, "");
    assert_eq!(
        Vec::from_iter(drafted.tables.iter().map(|table| &*table.name)),
        ["range", "colours", "never.forbidden"]
    );
    assert_eq!(drafted.variants, Some(3u8.into()));
    assert_has(&drafted.notes.concat(), &["`Start`, `Change log`", "`skip`"]);
    let schema = drafted.schema
        + "[files.'*#colours']\nskip = true\n[files.'*#never*']\nskip = true\n[files.'*#change*']\nskip = false";
    assert_eq!(
        read(&files, &schema).unwrap().0,
        "date what: 2027-01-01 made\npump size: P1 S; P2 M"
    );
}

#[test]
fn rows_that_are_no_combinations_get_a_word_and_no_draft() {
    for (text, part) in [
        ("a,b\nx,p\n\nb,c\np,1\n", "header of another table"),
        ("a,b,c\nSmall pumps,,\nx,p,1\n", "subheading"),
        ("Pump range,Rev 3\nmodel,motor\nA,M1\nA,M2\nB,M2\n", "set `header_row` to 2"),
        ("a,b\nx,all except p\ny,p\n", "`not(a|b)`"),
    ] {
        let files = [("t.csv", text.as_bytes())];
        assert_has(&read(&files, "").map_or_else(|refusal| refusal, |(_, notes)| notes), &[part]);
        assert_eq!(inspect(&files, "").schema, "");
    }
}

#[test]
fn the_draft_joins_tables_by_what_they_mean() {
    let cases: [&[(&str, &[u8])]; 4] = [
        &[
            ("colours.csv", b"model,red,blue\nA,x,\nB,x,x\n"),
            ("motors.csv", b"model,M1,M2\nA,x,x\nB,x,\n"),
        ],
        &[
            ("motors.csv", b"model,M1,M2\nA,x,x\nB,,x\n"),
            ("volts.csv", b"motor,volt\nM1,230\nM1,400\nM2,400\n"),
        ],
        &[("s.csv", b"No.,a\n1,x\n2,y\n"), ("t.csv", b"No.,b\n1,p\n2,q\n")],
        &[("range (old).csv", b"a\nv\n"), ("range.csv", b"a\nw|x|y|z\n")],
    ];
    for files in cases {
        let drafted = inspect(files, "");
        assert_eq!(drafted.variants, Some(4u8.into()), "{}", drafted.schema);
    }
}
