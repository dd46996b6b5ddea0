//! Gold verdicts and lint findings stay right when they are carried from version to version.

use std::collections::BTreeSet;

use fastrand::Rng;
use revisor_rules::plan::{Plan, Planner};
use revisor_rules::quality::{
    Check, Finding, Gold, Linter, Matches, Rates, Score, Served, Verdicts, compare, review,
};
use revisor_rules::{Action, Delta, Kb, Revision, Sheet};

use crate::model::{
    Model, Variant, agrees, draft, finish, kb_of, product, reloaded, sheet, values,
};

#[test]
fn carried_verdicts_equal_brute_force() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut kb) = Model::random(&mut rng, 4);
        let names: Vec<String> = model.domains().into_keys().collect();
        let cases: Vec<(Variant, bool)> =
            (0..30).map(|_| (model.random_choices(&mut rng), rng.bool())).collect();
        let row = |(case, legal): &(Variant, bool)| {
            names
                .iter()
                .map(|name| case.get(name).cloned().unwrap_or_default())
                .chain([["illegal", "Legal"][usize::from(*legal)].into()])
                .collect::<Vec<_>>()
        };
        let gold = Gold::read(
            Sheet::of(names.iter().map(String::as_str).chain(["expected"]), cases.iter().map(row)),
            &kb,
            None,
        )
        .unwrap();
        let judge = |model: &Model| {
            let variants = model.variants();
            Vec::from_iter(cases.iter().map(|(case, _)| variants.iter().any(|v| agrees(v, case))))
        };
        let mut planner = Planner::new(u64::MAX);
        let mut plan = planner.compile(&kb).unwrap();
        let mut verdicts = Verdicts::new(gold.into(), Served { kb: &kb, plan: &plan });
        for _ in 0..10 {
            let was = judge(&model);
            let next = model.change(&kb, &mut rng).kb;
            plan = planner.update(&plan, &kb, &next).unwrap();
            let revised =
                verdicts.revised(&Delta::between(&kb, &next), Served { kb: &next, plan: &plan });
            let is = judge(&model);
            assert_eq!(
                revised.score(),
                Score::of(cases.iter().map(|(_, legal)| *legal).zip(is.clone())),
                "seed {seed}"
            );
            let broken =
                (0..30).filter(|case| was[*case] == cases[*case].1 && is[*case] != was[*case]);
            assert_eq!(
                revised.regressions(&verdicts),
                broken.map(|case| format!("row {}", case + 2)).collect::<Vec<_>>()
            );
            (kb, verdicts) = (next, revised);
        }
    }
}

/// A check, its subject, and the value or row that it concerns.
type Fact = (Check, String, String);

fn facts(model: &Model) -> BTreeSet<Fact> {
    let variants = model.variants();
    let domains = model.domains();
    let mut facts = BTreeSet::new();
    for (name, domain) in domains.iter().filter(|_| !variants.is_empty()) {
        let used: BTreeSet<String> = variants.iter().map(|variant| variant[name].clone()).collect();
        facts.extend(
            (domain - &used).into_iter().map(|value| (Check::DeadValue, name.clone(), value)),
        );
        facts.extend(
            used.iter()
                .filter(|_| used.len() == 1)
                .map(|value| (Check::FixedAttribute, name.clone(), value.clone())),
        );
    }
    facts.extend(variants.is_empty().then(|| (Check::NoVariant, String::new(), String::new())));
    for (name, (header, rows)) in &model.0 {
        let is_used = |row: &Vec<String>| {
            variants.iter().any(|variant| header.iter().map(|a| &variant[a]).eq(row))
        };
        facts.extend(
            rows.iter()
                .filter(|row| !variants.is_empty() && !is_used(row))
                .map(|row| (Check::UnusedRow, name.clone(), row.join(","))),
        );
        if !rows.is_empty()
            && rows.len() == header.iter().map(|name| domains[name].len()).product::<usize>()
        {
            facts.insert((Check::FullTable, name.clone(), String::new()));
        } else if !variants.is_empty()
            && model.variants_of(|other| other != name).len() == variants.len()
        {
            facts.insert((Check::ImpliedTable, name.clone(), String::new()));
        }
    }
    facts
}

#[track_caller]
fn assert_findings(findings: Vec<Finding>, expected: BTreeSet<Fact>) {
    let mut count = 0;
    for Finding { code, subject, count: own, examples, .. } in
        findings.into_iter().filter(|f| f.code != Check::SeparateParts)
    {
        let is_listing =
            matches!(code, Check::DeadValue | Check::FixedAttribute | Check::UnusedRow);
        count += if is_listing { own } else { 1 };
        for example in if is_listing { examples } else { vec![Vec::new()] } {
            let fact = (code, subject.clone().unwrap_or_default(), example.join(","));
            assert!(expected.contains(&fact), "{fact:?} is not in {expected:?}");
        }
    }
    assert_eq!(count, expected.len(), "{expected:?}");
}

#[test]
fn lint_finds_what_brute_force_does_and_a_change_is_told_what_it_introduced() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut kb) = Model::random(&mut rng, 5);
        let mut planner = Planner::new(u64::MAX);
        let mut linter = Linter::default();
        let mut plan = planner.compile(&kb).unwrap();
        for _ in 0..8 {
            let old = facts(&model);
            assert_findings(Linter::findings(Served { kb: &kb, plan: &plan }), old.clone());
            // A dry run shows the linter a version that is then dropped.
            if rng.bool() {
                let dropped = model.clone().change(&kb, &mut rng).kb;
                let after =
                    Served { kb: &dropped, plan: &planner.update(&plan, &kb, &dropped).unwrap() };
                linter.clone().introduced(
                    Served { kb: &kb, plan: &plan },
                    after,
                    &Delta::between(&kb, &dropped),
                    &mut planner,
                );
            }
            let Revision { kb: next, delta, .. } = model.change(&kb, &mut rng);
            let next_plan = planner.update(&plan, &kb, &next).unwrap();
            let introduced = linter.introduced(
                Served { kb: &kb, plan: &plan },
                Served { kb: &next, plan: &next_plan },
                &delta,
                &mut planner,
            );
            assert_findings(introduced, &facts(&model) - &old);
            (kb, plan) = (next, next_plan);
        }
    }
}

#[test]
fn unused_rows_are_found_among_thousands_in_several_tables() {
    let mut rng = Rng::with_seed(1);
    let mut random = |header: [&str; 3], density: f64| {
        let all = product(&vec![values(14); 3]).into_iter();
        (header.map(str::to_owned).to_vec(), all.filter(|_| rng.f64() < density).collect())
    };
    let tables = [("x", random(["a", "b", "x"], 0.5)), ("y", random(["y", "b", "a"], 0.1))];
    let model = Model(tables.map(|(name, table)| (name.to_owned(), table)).into());
    let kb = model.kb();
    let findings = Linter::findings(Served { kb: &kb, plan: &Plan::of(&kb).unwrap() });
    assert!(findings.iter().any(|finding| finding.code == Check::UnusedRow && finding.count > 200));
    assert_findings(findings, facts(&model));
}

#[test]
fn lint_finds_free_attributes_and_separate_parts() {
    let kb = kb_of(
        r#"{"attributes": {"free": {"values": ["1", "2"]}}}"#,
        &["a,b x,p y,q", "c,d x,p y,q", "b,e p,1 q,2"],
    );
    let findings = Linter::findings(Served { kb: &kb, plan: &Plan::of(&kb).unwrap() });
    assert_eq!(
        findings.iter().map(|finding| finding.code).collect::<Vec<_>>(),
        [Check::FreeAttribute, Check::SeparateParts]
    );
    assert_eq!(findings[1].examples, [vec!["c", "d"], vec!["a", "b", "e"]]);
}

#[test]
fn a_comparison_gives_the_known_scores() {
    let kb = kb_of("{}", &["a,b a1,b1 a2,b2 a3,b3 a4,wrong"]);
    let comparison = compare(&kb, &kb_of("{}", &["B,a b1,a1 b2,a2 b3,a3 b4,a4 b5,a5 b6,a6"]));
    assert_eq!(comparison.total, Matches { correct: 3, partial: 1, missing: 2, spurious: 0 });
    let rounded = |Rates { recall, precision, f1 }| format!("{recall:.4} {precision:.4} {f1:.4}");
    let scores =
        [comparison.micro.strict, comparison.micro.lenient, comparison.micro.average].map(rounded);
    assert_eq!(scores, ["0.5000 0.7500 0.6000", "0.6667 1.0000 0.8000", "0.5833 0.8750 0.7000"]);
}

#[test]
fn partly_correct_rows_are_paired_as_well_as_they_can_be_and_macro_weighs_tables() {
    // Pairing `x,p` with the first row near it would leave `x,r` without a partner.
    let comparison =
        compare(&kb_of("{}", &["a,b x,q y,p", "c k"]), &kb_of("{}", &["a,b x,p x,r", "c k"]));
    assert_eq!(comparison.total, Matches { correct: 1, partial: 2, missing: 0, spurious: 0 });
    assert_eq!(
        (comparison.r#macro.strict.recall, comparison.micro.strict.recall),
        (0.5, 1.0 / 3.0)
    );
}

#[test]
fn review_finds_a_wrong_cell_with_its_correction_and_a_deletion() {
    let kb = kb_of("{}", &["a,b,c,d 1|2|3|4,1|2|3,1|2|3|4,1|2 5|6|7,2|3|4|5,3|4|5|6,3|4"]);
    let change = |kb, action, text| finish(draft(kb).change(None, action, sheet(text)).unwrap()).kb;
    let without = change(&kb, Action::Withdraw, "a,b,c,d 2,2,2,1 6,4,5,3");
    let kb = change(&without, Action::Add, "a,b,c,d 2,5,2,1");
    let review = review(&kb, kb.table("t0").unwrap(), 5);
    assert_eq!(
        (review.suspects[0].row.join(","), review.suspects[0].correction.join(",")),
        ("2,5,2,1".into(), "2,2,2,1".into())
    );
    assert_eq!(review.omissions[0].row.join(","), "6,4,5,3");
}

#[test]
fn lint_and_review_say_the_same_after_a_restart() {
    let reports = |kb: &Kb| {
        let findings = Linter::findings(Served { kb, plan: &Plan::of(kb).unwrap() });
        let unused = findings.into_iter().filter(|finding| finding.code == Check::UnusedRow);
        (Vec::from_iter(unused), Vec::from_iter(kb.tables().map(|table| review(kb, table, 3))))
    };
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut kb) = Model::random(&mut rng, 3);
        (0..6).for_each(|_| kb = model.change(&kb, &mut rng).kb);
        assert_eq!(reports(&reloaded(&kb)), reports(&kb), "seed {seed}");
    }
}
