//! Files as people keep them, beside a bare pass of the libraries that read their formats.

use std::io::{BufReader, Cursor};
use std::path::PathBuf;

use calamine::Reader as _;
use revisor::intake::{Reader, parse_schema};
use revisor_harness::csv;
use rust_xlsxwriter::Workbook;

use crate::inputs::with_reader;
use crate::made_up::Table;
use crate::measure::median_time;
use crate::report::{Target, beside, head_of_targets, target, time};
use crate::scale::bare_pass;

const ROWS: usize = 1_000_000;

fn reading(schema: &str, name: &str, bytes: &[u8]) -> anyhow::Result<f64> {
    let schema = parse_schema(schema.as_bytes())?;
    let read = || with_reader(|reader: Reader| reader.with_schema(&schema).read(Some(name), bytes));
    read()?;
    Ok(median_time(5, read))
}

/// A usual table with one more column for each name, whose cells `more` gives by row.
fn widened(table: &Table, names: &[&str], more: impl Fn(usize, &mut Vec<String>)) -> Vec<u8> {
    let header =
        Vec::from_iter(table.header.iter().map(String::as_str).chain(names.iter().copied()));
    let line = |(number, row): (usize, &Vec<u32>)| {
        let mut cells = row.iter().map(|value| format!("val{value}")).collect();
        more(number, &mut cells);
        cells
    };
    csv(&header, table.rows.iter().enumerate().map(line))
}

fn texts() -> anyhow::Result<()> {
    let table = Table::usual(ROWS, 181);
    let kept = widened(&table, &["notes", "ok", "from", "to"], |row, cells| {
        if row % 10 > 0 {
            cells[0].clear();
        }
        if row % 7 == 0 {
            cells[1] = if row % 2 == 0 { "-" } else { "val1, val2" }.into();
        }
        let year = 2000 + row % 20;
        cells.extend([
            format!("checked as item {row}"),
            u8::from(row % 9 > 0).to_string(),
            year.to_string(),
            (year + row % 3).to_string(),
        ]);
    });
    let paired = widened(&table, &["n1", "v1", "n2", "v2"], |row, cells| {
        let names = [["size", "colour"], ["colour", "cloth"], ["length", "size"]][row % 3];
        cells.extend([
            names[0].into(),
            format!("p{}", row % 11),
            names[1].into(),
            format!("q{}", row % 13),
        ]);
    });
    let header = Vec::from_iter(
        ["part".to_owned()].into_iter().chain((0..100).map(|model| format!("model{model}"))),
    );
    let mut rng = fastrand::Rng::with_seed(182);
    let mut marks = |part| {
        let marks = (0..100).map(|_| if rng.u8(..10) == 0 { "x" } else { "" }.to_owned());
        Vec::from_iter([format!("part{part}")].into_iter().chain(marks))
    };
    let crossed = csv(&header, (0..ROWS / 10).map(&mut marks));
    for (what, settings, bytes) in [
        (
            "1,000,000 rows with `ignore`, `fill_down`, `list`, `any`, `where` and `ranges`",
            "ignore = 'notes'\nfill_down = 'option0'\nlist = ','\nany = '-'\nwhere.ok = 1\nranges.year = ['from', 'to']",
            kept,
        ),
        ("1,000,000 rows with `pairs`", "pairs = [['n1', 'v1'], ['n2', 'v2']]", paired),
        ("A cross table with 1,000,000 marks", "matrix = ['part', 'model']", crossed),
    ] {
        let own = reading(&format!("[files.'*']\n{settings}"), "t.csv", &bytes)?;
        beside(what, own, ("a csv pass", bare_pass(&bytes)), 2.0);
    }
    Ok(())
}

/// Every event of every XML part, as the zip and quick-xml crates give them.
fn xml_pass(bytes: &[u8]) -> Option<f64> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).ok()?;
    Some(median_time(5, || {
        let mut buffer = Vec::new();
        for place in 0..archive.len() {
            let part = archive.by_index(place).expect("it is a zip");
            let mut xml = quick_xml::Reader::from_reader(BufReader::with_capacity(1 << 16, part));
            while xml
                .read_event_into(&mut buffer)
                .is_ok_and(|event| event != quick_xml::events::Event::Eof)
            {
                buffer.clear();
            }
        }
    }))
}

fn workbook(what: &str, bytes: &[u8]) -> anyhow::Result<()> {
    let own = reading("", "t.xlsx", bytes)?;
    let peer = median_time(5, || {
        calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map(|mut book| book.worksheets())
    });
    target(what, time(own), format!("calamine, {}", time(peer)), own / peer, Target::AtMost(1.5));
    xml_pass(bytes)
        .into_iter()
        .for_each(|pass| beside("The same", own, ("a pass of zip and quick-xml", pass), 1.5));
    Ok(())
}

pub fn run(workbooks: &[PathBuf]) -> anyhow::Result<()> {
    head_of_targets();
    texts()?;
    let table = Table::usual(ROWS / 10, 183);
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row(0, 0, &table.header)?;
    for (number, row) in (1..).zip(&table.rows) {
        for (column, value) in (0..).zip(row) {
            match column % 3 {
                0 => sheet.write(number, column, *value)?,
                _ => sheet.write(number, column, format!("val{value}"))?,
            };
        }
    }
    workbook(
        "An xlsx file of 100,000 rows of 12 columns, a third of them numbers",
        &book.save_to_buffer()?,
    )?;
    for path in workbooks {
        workbook(&path.file_name().unwrap_or_default().to_string_lossy(), &std::fs::read(path)?)?;
    }
    Ok(())
}
