//! Feature models and clauses: small ones against a list of all variants, and large ones against a count up their tree.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;

use fastrand::Rng;
use num_bigint::BigUint;
use revisor_rules::features::FeatureModel;
use revisor_rules::plan::{Allowance, Plan, Planner};
use revisor_rules::quality::{Check, Linter, Served};
use revisor_rules::{Choices, Formula, Kb, Sheet, TableKind};

use crate::model::{draft, finish};

type Test = Rc<dyn Fn(&[bool]) -> bool>;

fn import(file: &str, text: &str, tables: Vec<(TableKind, String, Sheet)>) -> Kb {
    let (mut schema, mut formulas) = Default::default();
    FeatureModel::read(file, text, &Default::default())
        .unwrap()
        .put_into(&mut schema, &mut formulas)
        .unwrap();
    finish(draft(&Kb::default()).import_kinds(schema, formulas, tables).unwrap()).kb
}

fn choices(kb: &Kb, chosen: &[(usize, bool)]) -> Choices {
    let mut choices = Choices::none(kb);
    for (feature, is_on) in chosen {
        let id = kb.find_attribute(&format!("f{feature}")).unwrap();
        choices.set(id, kb.attribute(id).find(if *is_on { "yes" } else { "no" }));
    }
    choices
}

/// A formula over the first so many features.
fn formula(rng: &mut Rng, features: usize, depth: usize) -> (String, Test) {
    if depth == 0 {
        let feature = rng.usize(..features);
        let is_on = rng.bool();
        return (
            format!("{}f{feature}", if is_on { "" } else { "not " }),
            Rc::new(move |v| v[feature] == is_on),
        );
    }
    let (a, is_a) = formula(rng, features, depth - 1);
    let (b, is_b) = formula(rng, features, depth / 2);
    match rng.usize(..8) {
        0 => (format!("({a} and {b})"), Rc::new(move |v| is_a(v) && is_b(v))),
        1 => (format!("({a} <=> {b})"), Rc::new(move |v| is_a(v) == is_b(v))),
        2 | 3 => {
            let (texts, tests): (Vec<_>, Vec<_>) =
                (0..rng.usize(1..6)).map(|_| formula(rng, features, depth / 3)).unzip();
            let least = rng.usize(..3);
            let most = least + rng.usize(..3);
            let count = move |v: &[bool]| tests.iter().filter(|test| test(v)).count();
            (
                format!("({a} or count({}) in {least}..{most})", texts.join(", ")),
                Rc::new(move |v| is_a(v) || (least..=most).contains(&count(v))),
            )
        }
        _ => (format!("({a} or {b})"), Rc::new(move |v| is_a(v) || is_b(v))),
    }
}

/// So many features, with constraints by name.
struct Small {
    size: usize,
    tests: BTreeMap<String, Test>,
}

impl Small {
    /// Clauses with alternatives and equal features among them, and sometimes a table.
    fn random(rng: &mut Rng) -> (Self, Kb) {
        let size = rng.usize(6..12);
        let mut clauses: Vec<Vec<i32>> = Vec::new();
        let mut features = Vec::from_iter(1..=size as i32);
        for _ in 0..rng.usize(1..6) {
            rng.shuffle(&mut features);
            let [a, b, c] = [0, 1, 2].map(|place| features[place] * [1, 1, -1][rng.usize(..3)]);
            let group = &features[1..rng.usize(3..=size)];
            match rng.usize(..5) {
                0 => clauses.extend([vec![-a, b], vec![a, -b]]),
                1 => clauses.extend([vec![-a, b], vec![-b, c], vec![-a, c]]),
                2 => clauses.push(vec![a, b, c]),
                kind => {
                    clauses.extend(
                        (0..group.len())
                            .flat_map(|i| (0..i).map(move |j| vec![-group[i], -group[j]])),
                    );
                    clauses.extend((kind == 3).then(|| [&[-a], group].concat()));
                }
            }
        }
        let mut text = format!("p cnf {size} {}\n", clauses.len());
        (0..size).for_each(|feature| writeln!(text, "c {} f{feature}", feature + 1).unwrap());

        for clause in &clauses {
            writeln!(text, "{} 0", Vec::from_iter(clause.iter().map(i32::to_string)).join(" "))
                .unwrap();
        }
        let holds =
            |literal: &i32, v: &[bool]| v[literal.unsigned_abs() as usize - 1] == (*literal > 0);
        let model: Test = Rc::new(move |v| {
            clauses.iter().all(|clause| clause.iter().any(|literal| holds(literal, v)))
        });
        let mut tests = BTreeMap::from([("m.dimacs".to_owned(), model)]);
        let mut tables = Vec::new();
        if rng.bool() {
            tables.push((
                TableKind::Legal,
                "t".into(),
                Sheet::of(
                    ["f0", "f1", "f2"],
                    [["no", "*", "*"], ["yes", "no", "yes"], ["yes", "yes", "no"]],
                ),
            ));
            tests.insert("t".into(), Rc::new(|v| !v[0] || v[1] != v[2]));
        }
        (Self { size, tests }, import("m.dimacs", &text, tables))
    }

    /// In the order of the questions.
    fn allowed(&self, is_heeded: impl Fn(&str) -> bool) -> Vec<Vec<bool>> {
        let all = (0..1 << self.size)
            .map(|bits: u32| Vec::from_iter((0..self.size).rev().map(|bit| bits >> bit & 1 == 1)));
        all.filter(|v| self.tests.iter().all(|(name, test)| !is_heeded(name) || test(v))).collect()
    }
}

/// Calls `check` at each version of random histories, in which constraints come and go one at a time.
fn for_each_version(seeds: u64, mut check: impl FnMut(&Small, &[Vec<bool>], Served, &mut Rng)) {
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut kb) = Small::random(&mut rng);
        let mut planner = Planner::new(u64::MAX);
        let mut plan = planner.compile(&kb).unwrap();
        let mut variants = model.allowed(|_| true);
        for _ in 0..8 {
            assert_eq!(*plan.count(), variants.len().into(), "seed {seed}: {:?}", kb.formulas());
            check(&model, &variants, Served { kb: &kb, plan: &plan }, &mut rng);
            let name = format!("c{}", rng.usize(..5));
            let mut amendment = None;
            if model.tests.remove(&name).is_none() || rng.bool() {
                let depth = rng.usize(1..4);
                let (text, test) = formula(&mut rng, model.size, depth);
                model.tests.insert(name.clone(), test);
                amendment = Some(Formula::new(text));
            }
            let next = finish(draft(&kb).amend([(name.into(), amendment)].into()).unwrap());
            let next_plan =
                planner.follow(&plan, &next.kb, &next.delta, Allowance::Change).unwrap();
            let later = model.allowed(|_| true);
            let kept = later.iter().filter(|v| variants.binary_search(v).is_ok()).count();
            let counted =
                planner.gained_and_lost([&kb, &next.kb], [&plan, &next_plan], &next.delta);
            assert_eq!(
                counted,
                Some(((later.len() - kept).into(), (variants.len() - kept).into())),
                "seed {seed}"
            );
            (kb, plan, variants) = (next.kb, next_plan, later);
        }
    }
}

#[test]
fn counts_options_and_lists_are_exact_while_clauses_come_and_go() {
    for_each_version(250, |model, variants, Served { kb, plan }, rng| {
        let chosen = Vec::from_iter(
            rng.choose_multiple(0..model.size, 2).into_iter().map(|feature| (feature, rng.bool())),
        );
        let fitting = Vec::from_iter(
            variants.iter().filter(|v| chosen.iter().all(|(feature, is_on)| v[*feature] == *is_on)),
        );
        let options = plan.options(kb, &choices(kb, &chosen));
        assert_eq!(options.count, fitting.len().into());
        for (feature, id) in kb.questions().iter().enumerate() {
            let expected = [("no", false), ("yes", true)]
                .into_iter()
                .filter(|(_, is_on)| fitting.iter().any(|v| v[feature] == *is_on));
            assert_eq!(
                kb.attribute(*id).texts(options.values(*id)),
                Vec::from_iter(expected.map(|(text, _)| text))
            );
        }
        let listed = plan.variants(kb, &choices(kb, &chosen), None).take(40);
        assert!(
            listed
                .map(|own| Vec::from_iter(own.spelled(kb).map(|(_, value)| value == "yes")))
                .eq(fitting.into_iter().take(40).cloned())
        );
        let variant = Vec::from_iter((0..model.size).map(|_| rng.bool()));
        let whole = choices(kb, &Vec::from_iter(variant.iter().copied().enumerate()));
        assert_eq!(whole.violated(kb).unwrap().is_empty(), variants.contains(&variant));
    });
}

#[test]
fn lint_finds_exactly_the_implied_constraints() {
    for_each_version(120, |model, variants, served, _| {
        let findings = Linter::findings(served);
        let implied = findings
            .iter()
            .filter(|own| matches!(own.code, Check::ImpliedConstraint | Check::NeverApplies));
        let found = Vec::from_iter(
            implied.filter_map(|own| own.subject.as_deref()).filter(|name| name.starts_with('c')),
        );
        let is_implied = |name: &&String| {
            name.starts_with('c')
                && !variants.is_empty()
                && model.allowed(|other| other != *name) == variants
        };
        assert_eq!(found, Vec::from_iter(model.tests.keys().filter(is_implied)));
    });
}

#[test]
fn what_is_blamed_rules_the_choices_out_and_none_of_it_can_be_spared() {
    for_each_version(120, |model, _, Served { kb, plan }, rng| {
        let chosen = Vec::from_iter(
            rng.choose_multiple(0..model.size, 3).into_iter().map(|feature| (feature, rng.bool())),
        );
        let blamed = Planner::new(u64::MAX).blame(kb, plan, &choices(kb, &chosen));
        assert_eq!(blamed.is_empty(), plan.fits(&choices(kb, &chosen)));
        let agreeing = model
            .allowed(|_| false)
            .into_iter()
            .filter(|v| chosen.iter().all(|(feature, is_on)| v[*feature] == *is_on));
        let broken = |v: Vec<bool>| {
            choices(kb, &Vec::from_iter(v.into_iter().enumerate())).broken(kb).unwrap()
        };
        let among_blamed = |v| {
            Vec::from_iter(
                broken(v)
                    .iter()
                    .map(|own| own.name())
                    .filter(|name| blamed.iter().any(|own| own.name() == *name)),
            )
        };
        let breaches = Vec::from_iter(agreeing.filter(|_| !blamed.is_empty()).map(among_blamed));
        assert!(breaches.iter().all(|names| !names.is_empty()));
        assert!(blamed.iter().all(|own| breaches.contains(&vec![own.name()])));
    });
}

/// Its line, the least and the most members that it takes, and the members.
type Group = (String, usize, usize, Vec<usize>);

/// By feature.
struct Tree(Vec<Vec<Group>>);

impl Tree {
    fn random(rng: &mut Rng, size: usize) -> Self {
        let mut groups = vec![Vec::new()];
        while groups.len() < size {
            let count = [1, 2, 3, 5, 20, 70][rng.usize(..6)];
            let least = rng.usize(..=count.min(3));
            let (line, least, most) = match rng.usize(..7) {
                0 => ("mandatory".into(), count, count),
                1 | 2 => ("optional".into(), 0, count),
                3 => ("or".into(), 1, count),
                4 | 5 => ("alternative".into(), 1, 1),
                _ if rng.bool() => (format!("[{least}..*]"), least, count),
                _ => (format!("[{least}..{}]", least + 2), least, least + 2),
            };
            let members = Vec::from_iter(groups.len()..groups.len() + count);
            let parent = rng.usize(..groups.len());
            groups[parent].push((line, least, most, members));
            groups.resize(groups.len() + count, Vec::new());
        }
        Self(groups)
    }

    fn write(&self, feature: usize, indent: usize, text: &mut String) {
        writeln!(text, "{:indent$}f{feature}", "").unwrap();
        for (line, _, _, members) in &self.0[feature] {
            writeln!(text, "{:indent$} {line}", "").unwrap();
            members.iter().for_each(|member| self.write(*member, indent + 2, text));
        }
    }

    /// The ways for all below a feature while it is off, and while it is on.
    fn ways(&self, feature: usize, chosen: &[(usize, bool)]) -> [BigUint; 2] {
        let mut ways =
            [false, true].map(|is_on| BigUint::from(!chosen.contains(&(feature, !is_on))));
        for (_, least, most, members) in &self.0[feature] {
            let mut by_count = vec![BigUint::from(1u8)];
            for [off, on] in members.iter().map(|member| self.ways(*member, chosen)) {
                by_count.push(BigUint::ZERO);
                for count in (0..by_count.len()).rev() {
                    by_count[count] = &by_count[count] * &off
                        + count
                            .checked_sub(1)
                            .map_or(BigUint::ZERO, |fewer| &by_count[fewer] * &on);
                }
            }
            ways[0] *= &by_count[0];
            ways[1] *= by_count.iter().take(most + 1).skip(*least).sum::<BigUint>();
        }
        ways
    }

    /// By inclusion and exclusion of the variants that break some of the implications.
    fn count(&self, implications: &[[usize; 2]], chosen: &[(usize, bool)]) -> BigUint {
        let Some(([a, b], others)) = implications.split_first() else {
            return self.ways(0, chosen)[1].clone();
        };
        self.count(others, chosen)
            - self.count(others, &[chosen, &[(*a, true), (*b, false)]].concat())
    }
}

#[test]
fn large_trees_with_constraints_across_them_are_counted_exactly() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let tree = Tree::random(&mut rng, 300);
        let mut text = "features\n".to_owned();
        tree.write(0, 1, &mut text);
        let mut kb = import("m.uvl", &text, Vec::new());
        let mut planner = Planner::new(u64::MAX);
        let mut plan = planner.compile(&kb).unwrap();
        let mut implications = Vec::new();
        for number in 0..4 {
            let [a, b] = [0; 2].map(|_| rng.usize(..300));
            implications.push([a, b]);
            let next = finish(
                draft(&kb)
                    .amend(
                        [(
                            format!("c{number}").into(),
                            Some(Formula::new(format!("f{a} => f{b}"))),
                        )]
                        .into(),
                    )
                    .unwrap(),
            );
            plan = planner.follow(&plan, &next.kb, &next.delta, Allowance::Change).unwrap();
            kb = next.kb;
        }
        let chosen = [(rng.usize(..150), true), (rng.usize(150..300), rng.bool())];
        for plan in [plan, Plan::of(&kb).unwrap()] {
            assert_eq!(*plan.count(), tree.count(&implications, &[]), "seed {seed}");
            assert_eq!(
                plan.options(&kb, &choices(&kb, &chosen)).count,
                tree.count(&implications, &chosen),
                "seed {seed}"
            );
            assert_first_variants(&kb, &plan, &choices(&kb, &chosen));
        }
    }
}

/// The first takes each first value that fits, and no variant lies between one and the next.
fn assert_first_variants(kb: &Kb, plan: &Plan, chosen: &Choices) {
    let first_from = |mut choices: Choices| {
        for id in kb.questions() {
            let first = plan.options(kb, &choices).values(*id).first()?;
            choices.set(*id, Some(first));
        }
        Some(choices)
    };
    let next_after = |last: &Choices| {
        let mut choices = last.clone();
        kb.questions().iter().rev().filter(|id| chosen.get(**id).is_none()).find_map(|id| {
            let mut later = choices.clone();
            later.set(*id, kb.attribute(*id).find("yes"));
            choices.set(*id, None);
            Some(later)
                .filter(|later| later.get(*id) != last.get(*id) && plan.fits(later))
                .and_then(first_from)
        })
    };
    let expected = std::iter::successors(first_from(chosen.clone()), next_after);
    assert!(plan.variants(kb, chosen, None).take(6).eq(expected.take(6)));
}

#[test]
fn a_chain_of_thousands_of_tables_fits_a_small_stack_and_the_budget() {
    let table = |link: usize| {
        let rows = [["x", "x|y"], ["y", "y|z"], ["z", "x|z"]];
        (
            TableKind::Legal,
            format!("t{link}"),
            Sheet::of([format!("a{link}"), format!("a{}", link + 1)], rows),
        )
    };
    let kb = finish(
        draft(&Kb::default())
            .import_kinds(Default::default(), Default::default(), (0..5000).map(table).collect())
            .unwrap(),
    )
    .kb;
    let ask = move || {
        let plan = Plan::of(&kb).unwrap();
        assert_eq!(*plan.count(), BigUint::from(3u8) << 5000);
        let (ends, _) = Choices::new(&kb, [("a0", "x"), ("a4999", "x"), ("a5000", "z")]).unwrap();
        assert_eq!(plan.options(&kb, &ends).count, BigUint::ZERO);
        assert_eq!(plan.repairs(&kb, &ends, 10).len(), 4);
        assert_eq!(plan.variants(&kb, &Choices::none(&kb), None).take(3).count(), 3);
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(ask).unwrap().join().unwrap();
}
