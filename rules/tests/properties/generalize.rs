//! The rows that explain exceptions and partial cases.

use fastrand::Rng;
use revisor_rules::induce::Effort;
use revisor_rules::plan::Plan;
use revisor_rules::quality::{Generalization, Gold, Served, generalize};
use revisor_rules::{Action, Kb, Limits, Sheet};

use crate::model::{Model, Row, Variant, choices, draft, finish, kb_of, sheet};

fn proposed(kb: &Kb, cases: Option<Sheet>, most: usize) -> Generalization {
    let cases = cases.map(|sheet| Gold::read(sheet, kb, Some(true)).unwrap()).unwrap_or_default();
    generalize(Served { kb, plan: &Plan::of(kb).unwrap() }, &cases, most, Limits::default())
        .unwrap()
}

fn taken(kb: &Kb, generalization: &Generalization) -> Kb {
    finish(draft(kb).generalize(generalization.steps(), Effort::Fast.into()).unwrap()).kb
}

#[test]
fn the_figures_of_each_row_are_what_taking_the_rows_up_to_it_gives() {
    for seed in 0..80 {
        let mut rng = Rng::with_seed(seed);
        let (model, kb) = Model::random(&mut rng, 5);
        let domains = model.domains();
        let names: Row = domains.keys().cloned().collect();
        let mut draw = |is_partial: bool| -> Row {
            let cell = |values: &std::collections::BTreeSet<String>| {
                rng.choice(values)
                    .filter(|_| !is_partial || rng.bool())
                    .cloned()
                    .unwrap_or_default()
            };
            domains.values().map(cell).collect()
        };
        let cases: Vec<Row> = (0..8).map(|_| draw(true)).collect();
        let examples: Vec<Row> = (0..4).map(|_| draw(false)).collect();
        let Ok(admitting) = draft(&kb).change(None, Action::Add, Sheet::of(&names, examples))
        else {
            continue;
        };
        let kb = finish(admitting).kb;
        let unexplained = |kb: &Kb| {
            let mut regular = kb.clone();
            regular
                .apply(&revisor_rules::Edit::Remove { table: revisor_rules::ADMITTED.into() })
                .unwrap();
            let plan = Plan::of(&regular).unwrap();
            let case = |row: &Row| -> Variant {
                names
                    .iter()
                    .cloned()
                    .zip(row.clone())
                    .filter(|(_, cell)| !cell.is_empty())
                    .collect()
            };
            let failing =
                cases.iter().filter(|row| !plan.fits(&choices(&regular, &case(row)))).count();
            failing + kb.admitted().map_or(0, |table| table.rows().count())
        };
        let all = proposed(&kb, Some(Sheet::of(&names, &cases)), 1000);
        assert_eq!(all.exceptions + all.failing, unexplained(&kb), "seed {seed}");
        assert_eq!(unexplained(&taken(&kb, &all)), 0, "seed {seed}");
        for count in 1..=all.rows.len() {
            let first =
                Generalization { rows: all.rows[..count].to_vec(), ..Generalization::default() };
            let next = taken(&kb, &first);
            let gained: num_bigint::BigUint = first.rows.iter().map(|row| &row.gained).sum();
            assert_eq!(
                first.rows.iter().map(|row| row.explains).sum::<usize>(),
                unexplained(&kb) - unexplained(&next)
            );
            assert_eq!(Plan::of(&kb).unwrap().count() + gained, *Plan::of(&next).unwrap().count());
        }
    }
}

#[test]
fn partial_cases_share_the_row_that_completes_them_all() {
    // Each case could be completed by a row of its own for `trim`, but one row for `motor` serves all.
    let kb = kb_of("{}", &["model,motor A,m1 B,m2", "motor,trim m1,t0 m2,t1|t2|t3"]);
    let found = proposed(&kb, Some(sheet("model,trim A,t1 A,t2 A,t3  A,t0")), 1000);
    assert_eq!([found.cases, found.failing, found.unexplainable], [4, 3, 0]);
    assert_eq!(found.rows.len(), 1);
    assert_eq!(Vec::from_iter(found.rows[0].cells.values()), ["A", "m2"]);
    assert_eq!(found.rows[0].explains, 3);
}

#[test]
fn no_row_is_proposed_against_a_prohibition() {
    let kb = kb_of("{}", &["model,motor A,m1 B,m2", "motor,trim m1,t0 m2,t1"]);
    let kb = finish(draft(&kb).change(None, Action::Forbid, sheet("model,trim A,t1")).unwrap()).kb;
    let kb = finish(
        draft(&kb).change(None, Action::Add, sheet("model,motor,trim A,m1,t1 B,m2,t0")).unwrap(),
    )
    .kb;
    let found = proposed(&kb, None, 1000);
    assert_eq!(found.unexplainable, 1);
    assert_eq!(Vec::from_iter(found.rows.iter().flat_map(|row| row.cells.values())), ["m2", "t0"]);
}

#[test]
fn a_case_may_bring_a_value_that_the_schema_lacks() {
    let schema =
        r#"{"attributes": {"trim": {"values": ["t0", "t1"]}, "bell": {"values": ["yes"]}}}"#;
    let kb = kb_of(schema, &["model,motor A,m1 B,m2", "motor,trim m1,t0 m2,t1"]);
    let found = proposed(&kb, Some(sheet("model,trim,bell A,t9, C,t1, A,t0,no")), 1000);
    assert_eq!(found.unexplainable, 1);
    assert_eq!(
        Vec::from_iter(found.rows.iter().flat_map(|row| &row.new).map(|new| &new.attribute)),
        ["model", "trim"]
    );
    assert_eq!(*Plan::of(&taken(&kb, &found)).unwrap().count(), 4u8.into());
}
