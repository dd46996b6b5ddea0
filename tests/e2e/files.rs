//! A file as people save it gives the clean file's result, or a message with the cause.

use revisor::api::Dialect;
use revisor::config::Limits;
use revisor::intake::Reader;
use revisor_harness::{RowSet, rows_of_text};
use revisor_rules::cell::{Cell, parse_name};
use revisor_rules::export::{Export, Format};
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::{Action, Draft, Kb, Sheet};

use crate::assert_has;
use crate::samples::AWKWARD;

fn kb_of(sheet: Sheet) -> Result<Kb, String> {
    let draft = Draft::new(&Kb::default(), Default::default())
        .change(None, Action::Add, sheet)
        .map_err(|faults| faults.to_string())?;
    Ok(draft.induced(Effort::Fast.into(), &Watch::default()).unwrap())
}

/// The header and the rows of a kb's one table.
fn content(kb: &Kb) -> (String, RowSet) {
    let table = kb.tables().next().unwrap();
    let rows =
        table.rows().map(|row| kb.row_texts(table, row).into_iter().map(str::to_owned).collect());
    (kb.column_names(table).collect::<Vec<_>>().join(","), rows.collect())
}

/// As a new table, where no known name helps.
pub fn read_with(dialect: &Dialect, bytes: impl AsRef<[u8]>) -> Result<(String, RowSet), String> {
    let sheet = Reader::new(dialect, &Limits::default(), &Kb::default()).read(None, bytes.as_ref());
    Ok(content(&kb_of(sheet.map_err(|faults| faults.to_string())?)?))
}

pub fn read(bytes: impl AsRef<[u8]>) -> Result<(String, RowSet), String> {
    read_with(&Dialect::default(), bytes)
}

pub fn table(header: &str, rows: &str) -> Result<(String, RowSet), String> {
    Ok((header.into(), rows_of_text(rows)))
}

#[test]
fn the_way_a_file_is_saved_makes_no_difference() {
    let clean = "size,colour\nS,žlutá\n007,blue\n";
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(order).collect::<Vec<u8>>()
    };
    let texts = [
        clean.replace('\n', "\r\n"), clean.replace('\n', "\r"), clean.replace(',', ";"), clean.replace(',', "\t"), clean.replace(',', "|"),
        clean.replace(',', " , "), clean.replace('\n', ",,\n"), clean.replace('\n', "\n\n"), clean.replace(',', ",,"), clean.trim().into(),
        clean.replace('ž', "z\u{30c}"), format!("sep=;\n{}", clean.replace(',', ";")), format!("Range 2027\n{clean}"),
        format!("Range,\n,\n{clean},\n"), format!("Range 2027, draft\n\n{clean}"),
        "\"size\", \"colour\"\n\"S\" , \"žlutá\"\n\"007\", \"blue\"".into(),
        r#"[{"size": "S", "colour": "žlutá"}, {"colour": ["blue"], "size": "007"}]"#.into(),
        "{\"size\": \"S\", \"colour\": \"\\u017elut\\u00e1\"}\r\n\n{\"size\": \"007\", \"colour\": \"blue\"}".into(),
    ];
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16(clean, u16::to_le_bytes), utf16(clean, u16::to_be_bytes)])
    {
        assert_eq!(
            read(&bytes),
            table("size,colour", "S,žlutá 007,blue"),
            "{}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn a_header_is_not_taken_for_a_title() {
    assert_eq!(
        read("# of ports,speed\n1,fast\n2,slow"),
        table("# of ports,speed", "1,fast 2,slow")
    );
    assert_eq!(read("size\n\nS\nM\nL"), table("size", "S M L"));
    assert_eq!(read("size;power, kW\nS;1,5\nM;2,5").unwrap().0, "size,power, kW");
    assert_eq!(read("size\nS|M\nL"), table("size", "S M L"));
    assert_eq!(
        read(r#"[{"n": 5, "on": true}, {"n": 1.50, "on": false}]"#),
        table("n,on", "5,true 1.50,false")
    );
    let guessed = Reader::new(&Dialect::default(), &Limits::default(), &Kb::default())
        .read(None, b"size,\nS,red\nM,blue");
    assert_eq!(guessed.unwrap().notes, ["row 2 was read as the header: `S`, `red`"]);
}

#[test]
fn what_cannot_be_read_for_sure_is_refused_with_its_place_and_the_way_out() {
    let cases: [(&[u8], &[&str]); 19] = [
        (b"", &["it is empty"]),
        (b"a,b\n", &["no rows"]),
        (b"a,b\nx,p\ny,\x9elut\xe1\n", &["row 3", "not UTF-8", "`encoding`"]),
        (b"a\0,\0b\0\n\0x\0,\0p\0", &["not UTF-8"]),
        (b"a,b\r\n\r\nx,p\r\ny\r\n", &["row 4", "only 1 of the header's 2"]),
        (b"a,b\nx,p\ny,q,r\n", &["row 3", "column 3 has no name"]),
        (b",a,b\nk,x,p\nl,y,q\n", &["column 1 has no name", "name or delete the column"]),
        (b"a,b\nx,\"p\ny,q\n", &["row 2", "none closes it"]),
        (b"a\tb\nx\t\"Pro\" kit\n", &["row 2", "text follows"]),
        (b"a,A\nx,y\n", &["names it twice"]),
        (b"a,b;c\nx,y;z\n", &["either of `,`, `;`", "`separator`"]),
        (b"a,b\nx;p\ny;q\n", &["row 1", "another separator"]),
        (b"S,red\nS,blue\nM,red\n", &["looks like values", "`header_row`"]),
        (b"a,b\nx,p\n\xef\xbb\xbfB,A\nq,y\n", &["row 3", "repeats the header"]),
        (b"|a|b|\n|---|---|\n|x|p|\n", &["row 2", "under the header"]),
        (b"a,b\nx,*\n", &["row 2, column `b`", "has none yet"]),
        (br#"{"a": ["x", "y"], "b": ["p", "q"]}"#, &["whole columns"]),
        (br#"[{"a": "x", "b": "p"}, {"a": "y"}]"#, &["row 2, column `b`", "empty"]),
        (b"\xd0\xcf\x11\xe0 old", &["cannot be read as an xlsx, xls or ods"]),
    ];
    for (bytes, parts) in cases {
        assert_has(&read(bytes).expect_err(&bytes.escape_ascii().to_string()), parts);
    }
    let refusal = read("a,b\nx,|\ny,p\n*|k,q\nz,a||b\n").unwrap_err();
    assert_eq!(
        refusal.lines().map(|line| &line[..5]).collect::<Vec<_>>(),
        ["row 2", "row 4", "row 5"],
        "it lists several faults"
    );
}

#[test]
fn settings_settle_what_is_ambiguous() {
    let dialect = |text: &str| toml::from_str::<Dialect>(text).unwrap();
    assert_eq!(
        read_with(&dialect("encoding = 'windows-1250'"), b"a\n\x9elut\xe1"),
        table("a", "žlutá")
    );
    assert_eq!(read_with(&dialect("separator = ';'"), "a,b;c\nx;z"), table("a,b,c", "x,z"));
    assert_eq!(read_with(&dialect("header_row = 2"), "made,today\na,b\nx,p"), table("a,b", "x,p"));
}

#[test]
fn the_encoding_setting_does_not_apply_to_json() {
    let dialect = Dialect { encoding: Some("windows-1250".into()), ..Dialect::default() };
    let (limits, kb) = (Limits::default(), Kb::default());
    let reader = Reader::new(&dialect, &limits, &kb);
    for text in [r#"[{"a": "grün"}]"#, r#"{"a": "grün"}"#] {
        let marked = format!("\u{feff}{text}");
        let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &utf16] {
            for name in [None, Some("t.json"), Some("t.jsonl")] {
                assert_eq!(reader.read(name, bytes).unwrap().columns[0].texts, ["grün"]);
            }
        }
    }
    let refusal = read_with(&dialect, b"[{\"a\": \"gr\xfcn\"}]").unwrap_err();
    assert_has(&refusal, &["not UTF-8", "save JSON as UTF-8"]);
}

#[test]
fn a_large_file_is_numbered_and_quoted_right_across_its_pieces() {
    for cell in ["plain", "\"line\nbreak\nafter\nline\nbreak\""] {
        let text = (0..90_000).fold("a,b\r\n".to_owned(), |text, row| {
            text + &format!("r{},{cell}\r\n\r\n", row % 5000)
        });
        assert_eq!(read(&text).unwrap().1.len(), 5000);
        assert_has(&read(text + "last,\r\n").unwrap_err(), &["row 180002,"]);
    }
}

#[test]
fn any_csv_export_reads_back_as_the_same_table() {
    let mut rng = fastrand::Rng::with_seed(1);
    let texts = [&AWKWARD[..], &["1", "# x", "a;b", "{\"a", "PK", "sep=;", "---"]].concat();
    for _ in 0..3000 {
        let width = rng.usize(1..4);
        let height = rng.usize(1..5);
        let names: Vec<String> = rng
            .choose_multiple(texts.iter(), width)
            .into_iter()
            .map(|name| format!("\\{name}"))
            .collect();
        let rows: Vec<Vec<String>> = (0..height)
            .map(|_| (0..width).map(|_| Cell::write([*rng.choice(&texts).unwrap()])).collect())
            .collect();
        let kb = kb_of(Sheet::of(&names, &rows)).unwrap();
        let exported = Export::new(&kb, None).unwrap().to_bytes(Format::Csv).unwrap();
        assert_eq!(
            content(&kb).0,
            names.iter().map(|name| parse_name(name)).collect::<Vec<_>>().join(",")
        );
        let plain = Dialect { plain: true, ..Dialect::default() };
        assert_eq!(
            read_with(&plain, &exported),
            Ok(content(&kb)),
            "{}",
            String::from_utf8_lossy(&exported)
        );
    }
}
