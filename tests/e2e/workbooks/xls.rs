//! The old Excel format. The file is made up, and was saved by LibreOffice.

use super::read_as;
use crate::assert_has;
use crate::files::table;

const BOOK: &[u8] = include_bytes!("made-up.xls");

#[test]
fn a_cell_is_what_its_author_sees() {
    let (_, rows) = read_as("sheet = 'formats'", BOOK).unwrap();
    let cells = Vec::from_iter(rows.iter().map(|row| row.join("=")));
    let expected = "below=-7,cents=1.23,code=007,day=2027-01-31,dn=DN 25,fine=0.123456789,joined=žlutá,share=15%,sum=3,truth=true";
    assert_eq!(cells.join(","), expected);
    assert_eq!(read_as("sheet = 'merged'", BOOK), table("pump,size,seal", "P1,1,2 P1,3,4"));
}

#[test]
fn struck_text_and_failed_formulas_are_seen() {
    assert_has(&read_as("sheet = 'struck'", BOOK).unwrap_err(), &["row 3", "struck through"]);
    assert_eq!(read_as("sheet = 'struck'\nstruck = 'skip'", BOOK), table("a,b", "x,p z,p"));
    assert_has(&read_as("sheet = 'conditional'", BOOK).unwrap_err(), &["conditional format"]);
    assert_eq!(read_as("sheet = 'bold'", BOOK), table("a,b", "x,p"));
    assert_has(&read_as("sheet = 'failed'", BOOK).unwrap_err(), &["row 2", "has failed"]);
}

#[test]
fn texts_go_on_across_records() {
    let (_, rows) = read_as("sheet = 'long'", BOOK).unwrap();
    let text = |row: usize| vec![format!("{}{row}", ["z", "ž"][row % 2].repeat(400))];
    assert_eq!(rows, (0..30).map(text).collect());
}

#[test]
fn a_damaged_file_is_read_or_refused() {
    let mut rng = fastrand::Rng::with_seed(18);
    let mut refused = 0;
    for sheet in ["formats", "struck", "merged", "conditional"].into_iter().cycle().take(1000) {
        let mut bytes = BOOK.to_vec();
        for _ in 0..20 {
            bytes[rng.usize(8..BOOK.len())] = rng.u8(..);
        }
        refused += usize::from(read_as(&format!("sheet = '{sheet}'"), bytes).is_err());
    }
    assert!((1..1000).contains(&refused), "{refused}");
}
