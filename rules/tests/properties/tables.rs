//! Weak and strong updates keep the rules exact, and the cost too.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use revisor_rules::diff::Diff;
use revisor_rules::export::{Export, Format};
use revisor_rules::{Action, Edit, Kb, Limits, Restriction, Sheet, ValueId, ValueSet};

use crate::model::{
    Model, Row, beyond, choices, clauses, draft, finish, kb_of, product, reloaded, sheet, strong,
    values,
};

#[track_caller]
fn assert_exact(kb: &Kb, model: &Model) {
    let domains = model.domains();
    for (name, (header, legal)) in &model.0 {
        let table = kb.table(name).unwrap();
        let mut first = BTreeMap::new();
        let clauses = clauses(kb, table);
        clauses.iter().zip(1usize..).for_each(|(rows, place)| {
            rows.iter().for_each(|row| _ = first.entry(row.clone()).or_insert(place))
        });
        assert_eq!(&first.keys().cloned().collect::<BTreeSet<Row>>(), legal);
        assert_eq!((table.row_count(), table.rows().count()), (&legal.len().into(), legal.len()));
        let combinations: usize = header.iter().map(|name| domains[name].len()).product();
        let attempts = first.values().sum::<usize>() + (combinations - legal.len()) * clauses.len();
        assert!(
            (kb.cost(table).current - attempts as f64 / combinations.max(1) as f64).abs() < 1e-9
        );
    }
}

fn printed(kb: &Kb) -> String {
    String::from_utf8(
        [Format::Json, Format::Prolog]
            .map(|format| Export::new(kb, None).unwrap().to_bytes(format).unwrap())
            .concat(),
    )
    .unwrap()
}

#[test]
fn any_history_agrees_with_a_plain_set_and_a_counted_cost() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut kb) = Model::random(&mut rng, 3);
        for _ in 0..25 {
            if rng.usize(..6) == 0 {
                let before = std::mem::take(&mut kb);
                kb = strong(&before);
                for (old, new) in before.tables().zip(kb.tables()) {
                    assert!(
                        new.clause_count() <= old.clause_count()
                            && kb.cost(new).current <= before.cost(old).current
                    );
                    assert_eq!((new.exceptions().len(), kb.cost(new).degradation), (0, 0.0));
                }
            } else {
                kb = model.change(&kb, &mut rng).kb;
            }
            assert_exact(&kb, &model);
        }
    }
}

#[test]
fn stored_edits_give_the_same_program_from_any_checkpoint() {
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut kb) = Model::random(&mut rng, 3);
        let mut replayed = reloaded(&kb);
        for _ in 0..20 {
            let revision = model.change(&kb, &mut rng);
            let stored: Vec<Edit> =
                serde_json::from_str(&serde_json::to_string(&revision.edits).unwrap()).unwrap();
            stored.iter().for_each(|edit| replayed.apply(edit).unwrap());
            kb = revision.kb;
            assert_eq!(printed(&replayed), printed(&kb), "seed {seed}");
            if rng.usize(..4) == 0 {
                replayed = reloaded(&kb);
            }
        }
    }
}

#[test]
fn a_loaded_table_answers_alike_before_and_after_its_rows_are_indexed() {
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut kb) = Model::random(&mut rng, 2);
        (0..rng.usize(..6)).for_each(|_| kb = model.change(&kb, &mut rng).kb);
        let loaded = reloaded(&kb);
        for (name, (header, legal)) in &model.0 {
            let table = loaded.table(name).unwrap();
            assert_eq!(loaded.tally(table), kb.tally(kb.table(name).unwrap()));
            // So many questions go past the point at which the index is built.
            for row in product(&vec![values(4); header.len()]).iter().cycle().take(600) {
                let variant = header.iter().cloned().zip(row.clone()).collect();
                assert_eq!(
                    Restriction::Table(table).is_violated_by(&choices(&loaded, &variant)),
                    Some(!legal.contains(row))
                );
            }
        }
        assert_exact(&loaded, &model);
    }
}

#[test]
fn changes_during_a_strong_update_are_replayed_on_its_result() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut start) = Model::random(&mut rng, 3);
        (0..4).for_each(|_| start = model.change(&start, &mut rng).kb);
        let induced = strong(&start);
        let mut now = start.clone();
        (0..5).for_each(|_| now = model.change(&now, &mut rng).kb);
        let caught_up = now.with_rules_of(&induced, &start);
        assert_exact(&caught_up, &model);
        assert!(
            caught_up.tables().zip(induced.tables()).all(|(a, b)| a.baseline() == b.baseline())
        );
    }
}

#[test]
fn a_result_for_a_table_with_other_columns_is_dropped() {
    let start = kb_of("{}", &["a,b x,p y,q"]);
    let now = finish(draft(&start).change(Some("t0"), Action::Replace, sheet("a x z")).unwrap()).kb;
    assert_eq!(printed(&now.with_rules_of(&strong(&start), &start)), printed(&now));
}

#[test]
fn restoring_and_diffing_work_between_unrelated_numberings() {
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let (old_model, old) = Model::random(&mut rng, 3);
        let (mut model, mut kb) = if seed % 4 == 0 {
            Model::random(&mut rng, 3)
        } else {
            (old_model.clone(), old.clone())
        };
        (0..4).for_each(|_| kb = model.change(&kb, &mut rng).kb);
        assert_exact(&finish(draft(&kb).restore(&reloaded(&old))).kb, &old_model);
        let diff = Diff::between(&reloaded(&old), &kb, Limits::default());
        let [before, after] =
            [&old_model, &model].map(|model| BTreeSet::from_iter(model.variants()));
        assert_eq!(
            (diff.gained.unwrap(), diff.lost.unwrap()),
            (beyond(&after, &before).into(), beyond(&before, &after).into())
        );
        for table in
            diff.tables.iter().filter(|table| table.added.columns == table.withdrawn.columns)
        {
            let old = &old_model.0[&*table.name].1;
            let new = &model.0[&*table.name].1;
            let rows = |rules: &[Vec<Vec<String>>]| {
                rules.iter().flat_map(|rule| product(rule)).collect::<BTreeSet<Row>>()
            };
            assert_eq!(
                (rows(&table.added.rules), rows(&table.withdrawn.rules)),
                (new - old, old - new)
            );
        }
    }
}

#[test]
fn a_new_value_is_not_legalised_by_a_rule_that_spanned_its_domain() {
    let kb = finish(
        draft(&kb_of("{}", &["a,b x|y,p|q"])).change(None, Action::Add, sheet("a,b z,p")).unwrap(),
    );
    assert_eq!(kb.new_values["a"], ["z"]);
    for kb in [kb.kb.clone(), strong(&kb.kb)] {
        assert_eq!(
            clauses(&kb, kb.table("t0").unwrap())
                .concat()
                .into_iter()
                .collect::<BTreeSet<_>>()
                .len(),
            5
        );
    }
}

#[test]
fn the_examples_left_are_those_that_really_reach_the_target() {
    let mut rows = product(&vec![values(7); 3]);
    Rng::with_seed(1).shuffle(&mut rows);
    let add = |kb: &Kb, rows: &[Row]| {
        finish(draft(kb).change(None, Action::Add, Sheet::of(["a", "b", "c"], rows)).unwrap()).kb
    };
    let cost = |kb: &Kb| kb.cost(kb.tables().next().unwrap()).current;
    let kb = add(&add(&Kb::default(), &rows[..100]), &rows[100..103]);
    let tally = kb.tally(kb.tables().next().unwrap());
    let target = 1.5 * cost(&kb);
    let left = tally.exceptions_until(target).unwrap() as usize;
    assert!(
        cost(&add(&kb, &rows[103..102 + left])) < target
            && cost(&add(&kb, &rows[103..103 + left])) >= target
    );
    assert_eq!(tally.exceptions_until(1000.0), None);
}

#[test]
fn value_sets_behave_like_plain_sets() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..3000 {
        let [a, b]: [BTreeSet<ValueId>; 2] = std::array::from_fn(|_| {
            let from = [0, 0, 60, 64, 200][rng.usize(..5)];
            let span = [3, 10, 70, 500][rng.usize(..4)];
            (0..rng.usize(..12)).map(|_| ValueId(from + rng.u32(..span))).collect()
        });
        let set = |plain: &BTreeSet<ValueId>| plain.iter().rev().copied().collect::<ValueSet>();
        let (x, y) = (set(&a), set(&b));
        assert!(
            x.iter().eq(a.iter().copied())
                && x.len() == a.len()
                && b.iter().all(|v| x.contains(*v) == a.contains(v))
        );
        assert_eq!(
            [x.union(&y), x.intersection(&y), x.difference(&y)],
            [set(&(&a | &b)), set(&(&a & &b)), set(&(&a - &b))]
        );
        assert_eq!(
            (x.meets(&y), x.is_subset(&y), x.count_in(&y)),
            (!a.is_disjoint(&b), a.is_subset(&b), (&a & &b).len())
        );
    }
}
