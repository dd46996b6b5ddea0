//! Induced rules are exact, small, repeatable, and never below their own bound.

use std::collections::BTreeSet;

use fastrand::Rng;
use revisor_rules::export::{Export, Format};
use revisor_rules::induce::{
    Effort, Examples, Induced, Instance, TooManyRules, Watch, forbidden, induce,
};
use revisor_rules::{
    Action, Inducer, InductionError, Kb, Rows, Rule, Sheet, ValueId, ValueSet, filter,
};

use crate::model::{draft, kb_of, product, sheet, values};

type Plain = BTreeSet<Vec<ValueId>>;

fn whole(sizes: &[u32]) -> Rule {
    sizes.iter().map(|size| (0..*size).map(ValueId).collect()).collect()
}

fn rows_of(rules: &[Rule]) -> Plain {
    let mut rows = Plain::new();
    rules.iter().for_each(|rule| rule.for_each_row(|row| _ = rows.insert(row.to_vec())));
    rows
}

fn solve(rows: &Plain, width: usize, start: Vec<Rule>, effort: Effort) -> Induced {
    let rows = Rows::collect(width, rows);
    let order = rows.listed().iter().map(|set| set.iter().collect()).collect();
    induce(
        &Instance { examples: Examples::Rows(&rows), order, start: &start },
        effort,
        &Watch::default(),
    )
}

fn planted(sizes: &[u32], count: usize, most: usize, rng: &mut Rng) -> Vec<Rule> {
    let mut set = |size: &u32| {
        (0..rng.usize(1..=most)).map(|_| ValueId(rng.u32(..*size))).collect::<ValueSet>()
    };
    (0..count).map(|_| sizes.iter().map(&mut set).collect()).collect()
}

/// Every table of these sizes, each as a bit for each row, against the minimum by exhaustive search.
fn check_all_tables(sizes: &[u32], stride: usize) {
    let all = Vec::from_iter(rows_of(&[whole(sizes)]));
    let subsets = |size: &u32| {
        (1..1u32 << size)
            .map(|bits| (0..*size).filter(|v| bits >> v & 1 == 1).map(ValueId).collect())
            .collect::<Vec<ValueSet>>()
    };
    let boxes = sizes.iter().map(subsets).fold(vec![vec![]], |boxes: Vec<Vec<ValueSet>>, sets| {
        boxes
            .iter()
            .flat_map(|start| {
                sets.iter().map(|set| [&start[..], std::slice::from_ref(set)].concat())
            })
            .collect()
    });
    let bits = |rule: Rule| {
        all.iter()
            .enumerate()
            .filter(|(_, row)| rule.allows(row))
            .fold(0, |bits, (place, _)| bits | 1 << place)
    };
    let boxes: Vec<usize> = boxes.into_iter().map(Rule::from_iter).map(bits).collect();
    // A union of k rules is a table whose minimum is at most k.
    let mut minimum = vec![usize::MAX - 1; 1 << all.len()];
    minimum[0] = 0;
    for table in 0..minimum.len() {
        boxes
            .iter()
            .for_each(|rule| minimum[table | rule] = minimum[table | rule].min(minimum[table] + 1));
    }
    for table in (0..minimum.len()).step_by(stride) {
        let rows: Plain = all
            .iter()
            .enumerate()
            .filter(|(place, _)| table >> place & 1 == 1)
            .map(|(_, row)| row.clone())
            .collect();
        let induced = solve(&rows, sizes.len(), Vec::new(), Effort::Default);
        assert_eq!(
            (rows_of(&induced.rules), induced.rules.len()),
            (rows, minimum[table]),
            "table {table:b} of {sizes:?}"
        );
        assert!(induced.lower_bound <= minimum[table]);
    }
}

#[test]
fn every_tiny_table_gets_its_minimum() {
    check_all_tables(&[3, 2, 2], 1);
    check_all_tables(&[4, 4], 7);
    check_all_tables(&[2, 2, 2, 2], 7);
    check_all_tables(&[3, 3, 2], 61);
}

#[test]
fn planted_rules_are_found_or_bettered_at_any_width_and_domain_size() {
    let shapes: [(&[u32], usize); 4] =
        [(&[6, 5, 7, 4], 4), (&[3000, 4, 900], 9), (&[3; 100], 1), (&[200; 12], 2)];
    for (seed, (sizes, most)) in (0..24).zip(shapes.into_iter().cycle()) {
        let mut rng = Rng::with_seed(seed);
        let mut rules = planted(sizes, 15, most, &mut rng);
        rules
            .iter_mut()
            .for_each(|rule| *rule = rule.with(rng.usize(..sizes.len()), whole(&[3])[0].clone()));
        let rows = rows_of(&rules);
        for effort in [Effort::Fast, Effort::Default] {
            let induced = solve(&rows, sizes.len(), Vec::new(), effort);
            assert_eq!(rows_of(&induced.rules), rows);
            assert!(
                induced.lower_bound <= induced.rules.len().min(15)
                    && (effort == Effort::Fast || induced.rules.len() <= 15)
            );
        }
        assert!(
            solve(&rows, sizes.len(), rules, Effort::Fast).rules.len() <= 15,
            "it starts from the rules that it has"
        );
    }
}

#[test]
fn the_rules_depend_neither_on_the_order_of_rows_nor_on_the_threads() {
    for (size, effort) in [(7, Effort::Default), (3, Effort::Best), (19, Effort::Fast)] {
        let mut rng = Rng::with_seed(3);
        let mut rows: Vec<_> =
            product(&vec![values(size); 4]).into_iter().filter(|_| rng.f64() < 0.6).collect();
        let printed = [1, 3].map(|threads| {
            rng.shuffle(&mut rows);
            let draft = draft(&Kb::default())
                .change(None, Action::Add, Sheet::of(["a", "b", "c", "d"], &rows))
                .unwrap();
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let kb = pool.install(|| draft.induced(effort.into(), &Watch::default())).unwrap();
            Export::new(&kb, None).unwrap().to_bytes(Format::Json).unwrap()
        });
        assert!(printed[0] == printed[1], "{effort:?}");
    }
}

#[test]
fn forbidden_rules_allow_exactly_the_other_combinations() {
    for (seed, sizes) in (0..12).zip([&[4, 3, 5][..], &[40, 40, 40, 40]].into_iter().cycle()) {
        let mut rng = Rng::with_seed(seed);
        let start = planted(sizes, sizes[0] as usize, 3, &mut rng);
        let rows = Rows::collect(sizes.len(), rows_of(&start));
        let instance = Instance {
            examples: Examples::Rows(&rows),
            order: whole(sizes).iter().map(|set| set.iter().collect()).collect(),
            start: &start,
        };
        let rules = forbidden(&instance, Effort::Default, 20_000).unwrap().rules;
        let mut near: Vec<Vec<ValueId>> = rows.iter().map(<[ValueId]>::to_vec).collect();
        for _ in 0..3000 {
            let mut row = rng.choice(&near).unwrap().clone();
            let column = rng.usize(..sizes.len());
            row[column] = ValueId(rng.u32(..sizes[column]));
            near.push(row);
        }
        assert!(
            near.iter().all(|row| rules.iter().any(|rule| rule.allows(row)) != rows.contains(row))
        );
        assert_eq!(forbidden(&instance, Effort::Default, 1), Err(TooManyRules(1)));
    }
}

#[test]
fn the_conjunctive_filter_joins_what_differs_in_one_column() {
    let rows = rows_of(&[whole(&[3, 4, 2])]);
    assert_eq!(
        filter::conjunctive(rows.iter().map(|row| Rule::of_row(row)).collect()),
        [whole(&[3, 4, 2])]
    );
}

#[test]
fn the_frame_filter_drops_a_condition_only_while_it_spans_its_domain() {
    let prolog = |kb: &Kb| {
        String::from_utf8(Export::new(kb, Some("t0")).unwrap().to_bytes(Format::Prolog).unwrap())
            .unwrap()
    };
    assert!(prolog(&kb_of("{}", &["a,b x|y,p"])).contains("allows('t0', [_, 'p'])."));
    assert!(
        prolog(&kb_of("{}", &["a,b x|y,p", "a z"]))
            .contains("allows('t0', [A, 'p']) :-\n    member(A, ['x', 'y']).")
    );
}

#[test]
fn the_proof_refuses_rules_that_allow_too_much_or_too_little() {
    let run = |algorithm, watch: &Watch| {
        let draft =
            draft(&Kb::default()).change(None, Action::Add, sheet("a,b x,p x,q y,p z,r")).unwrap();
        draft.induced(Inducer { algorithm, ..Effort::Default.into() }, watch).unwrap_err()
    };
    let too_little = |instance: &Instance, effort, watch: &Watch| Induced {
        rules: induce(instance, effort, watch).rules[1..].to_vec(),
        lower_bound: 0,
    };
    let too_much = |instance: &Instance, effort, watch: &Watch| Induced {
        rules: [induce(instance, effort, watch).rules, vec![whole(&[2, 2])]].concat(),
        lower_bound: 0,
    };
    assert!(run(too_little, &Watch::default()).to_string().ends_with("leave out a legal row"));
    assert!(
        run(too_much, &Watch::default()).to_string().ends_with("allow a row that is not legal")
    );
    let cancelled = Watch::default();
    cancelled.cancel();
    assert_eq!(run(induce, &cancelled), InductionError::Cancelled);
}
