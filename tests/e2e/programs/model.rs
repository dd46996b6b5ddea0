//! Made-up tables with some structure, changed at random. Their programs run in Scryer, beside plain sets of rows.

use std::collections::BTreeSet;

use fastrand::Rng;
use revisor_rules::export::{Export, Format};
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::{Action, Draft, Inducer, Kb, Sheet, Table};

use super::{answers, counting};

const COLUMNS: [&str; 4] = ["a", "b", "c", "d"];
const VALUES: u32 = 6;
type Row = [u32; 4];

fn all_rows() -> impl Iterator<Item = Row> {
    (0..VALUES.pow(4)).map(|number| [0, 1, 2, 3].map(|place| number / VALUES.pow(place) % VALUES))
}

fn sheet<const N: usize>(columns: [&str; N], rows: impl IntoIterator<Item = [u32; N]>) -> Sheet {
    Sheet::of(columns, rows.into_iter().map(|row| row.map(|value| value.to_string())))
}

fn inducer() -> Inducer {
    Inducer::with_programs(Effort::Default)
}

fn text(kb: &Kb) -> String {
    String::from_utf8(Export::new(kb, None).unwrap().to_bytes(Format::Prolog).unwrap()).unwrap()
}

fn made_up(seed: u64, rng: &mut Rng) -> (Kb, BTreeSet<Row>) {
    let [first, second] = [(); 2].map(|()| [(); 6].map(|()| [(); 6].map(|()| rng.bool())));
    let map = [(); 6].map(|()| rng.usize(..6));
    let holds = |row: &Row| {
        let [a, b, c, d] = row.map(|value| value as usize);
        match seed % 6 {
            0 => first[a][b] && c == map[a] && d == map[b] / 2,
            1 => first[a][b] && second[c][d],
            2 => first[a][b] && second[b][c] && first[d][b],
            3 => a == b || c < d,
            4 => first[a][b] && first[c][d] || first[a][d] && b != c,
            _ => a <= c && b != d && !first[b][a],
        }
    };
    let rows = BTreeSet::from_iter(all_rows().filter(holds));
    let pairs = (0..VALUES).flat_map(|a| (0..VALUES).map(move |b| [a, b]));
    let known = sheet(["x", "y"], pairs.filter(|[a, b]| first[*a as usize][*b as usize]));
    let types = COLUMNS.map(|name| format!("attributes.{name}.type = 'number'\n")).concat();
    let mut sheets = vec![("t".to_owned(), sheet(COLUMNS, rows.iter().copied()))];
    sheets.extend((seed % 6 > 3).then_some(("background/known".to_owned(), known)));
    let draft = Draft::new(&Kb::default(), Default::default())
        .import(toml::from_str(&types).unwrap(), sheets);
    (draft.unwrap().induced(inducer(), &Watch::default()).unwrap(), rows)
}

/// Adds and withdraws a few rows. Replaying the edits must give the same program.
fn revised(kb: &Kb, rows: &mut BTreeSet<Row>, rng: &mut Rng) -> Kb {
    let added = [(); 3].map(|()| [(); 4].map(|()| rng.u32(..=VALUES)));
    rows.extend(added);
    let gone = rng.choose_multiple(rows.iter().copied(), 3);
    rows.retain(|row| !gone.contains(row));
    let draft =
        Draft::new(kb, Default::default()).change(Some("t"), Action::Add, sheet(COLUMNS, added));
    let draft = draft.unwrap().change(Some("t"), Action::Withdraw, sheet(COLUMNS, gone));
    let revision = draft.unwrap().finish(inducer(), &Watch::default()).unwrap();
    let mut replayed = kb.clone();
    revision.edits.iter().for_each(|edit| replayed.apply(edit).unwrap());
    assert_eq!(text(&replayed), text(&revision.kb));
    revision.kb
}

/// Returns how far its cost is from the one that is counted.
fn check(kb: &Kb, rows: &BTreeSet<Row>) -> f64 {
    let program = counting(&text(kb));
    let goal = "(   mean(Answer)
        ;   (   legal(t, _Row) ; legal_variant(_Row)
            ;   columns(t, _Names), values(_Names, _Row), legal(t, _Row)
            ;   _Row = [_, _Second|_], value(b, _Second), legal_variant(_Row)
            ),
            atom_chars(Answer, _Row)
        )";
    let mut found = answers(&program, goal);
    let counted: f64 = found.remove(0).parse().unwrap();
    found.sort();
    let quoted = |row: &Row| format!("'{}'", row.map(|value| value.to_string()).concat());
    assert_eq!(
        found,
        Vec::from_iter(rows.iter().map(quoted).flat_map(|row| vec![row; 4])),
        "once by each way to ask"
    );
    (kb.total_cost() - counted).abs()
}

#[test]
fn programs_hold_for_exactly_the_rows_and_cost_what_a_counting_interpreter_counts() {
    let mut compact = 0;
    for seed in 0..6 {
        let mut rng = Rng::with_seed(seed);
        let (kb, mut rows) = made_up(seed, &mut rng);
        let table = |kb: &Kb| kb.table("t").unwrap().clone();
        compact += usize::from(table(&kb).is_compact());
        assert!(check(&kb, &rows) < 1e-9, "seed {seed}");

        // Six rows are touched, and each can be off by at most all that a query may try.
        let weak = revised(&kb, &mut rows, &mut rng);
        let background = 2 * VALUES as usize * usize::from(!weak.background().is_empty());
        let most = (weak.clause_count(&table(&weak)) + 2 * background) as f64;
        assert!(check(&weak, &rows) <= 6.0 * most / f64::from(VALUES.pow(4)), "seed {seed}");

        let strong = weak.induced(Table::is_revised, inducer(), &Watch::default()).unwrap();
        assert!(check(&strong, &rows) < 1e-9, "seed {seed}");
    }
    assert!(compact >= 5, "{compact}");
}
