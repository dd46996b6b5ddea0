//! Examples, prohibitions and every other kind of change, mixed, against plain sets of variants.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use revisor_rules::cell::Cell;
use revisor_rules::plan::{Allowance, Plan, Planner};
use revisor_rules::quality::{Gold, Linter, Served, Verdicts};
use revisor_rules::{Action, Choices, Draft, Edit, Kb, Revision, Sheet, Step};

use crate::model::{
    Row, Variant, agrees, beyond, choices, draft, finish, product, reloaded, sheet, spelled,
    strong, values,
};

#[derive(Clone, Debug, Default)]
struct Product {
    /// One whose name ends in `.forbidden` is a forbidden table.
    tables: BTreeMap<String, (Row, BTreeSet<Row>)>,
    admitted: BTreeSet<Variant>,
    withdrawn: BTreeSet<Variant>,
}

type Lines = Vec<Vec<Row>>;

fn part(variant: &Variant, header: &Row) -> Row {
    header.iter().map(|name| variant[name].clone()).collect()
}

fn random_lines(width: usize, count: usize, rng: &mut Rng) -> Lines {
    let most = if rng.bool() { 1 } else { 2 };
    let mut set = |_| {
        let size = rng.usize(1..=most);
        rng.choose_multiple(values(3), size)
    };
    (0..count).map(|_| (0..width).map(&mut set).collect()).collect()
}

fn sheet_of(header: &Row, lines: &Lines) -> Sheet {
    Sheet::of(header, lines.iter().map(|line| line.iter().map(|set| set.join("|"))))
}

fn rows_of(lines: &Lines) -> BTreeSet<Row> {
    lines.iter().flat_map(|line| product(line)).collect()
}

impl Product {
    fn attributes(&self) -> Row {
        let names: BTreeSet<_> =
            self.tables.values().flat_map(|(header, _)| header.clone()).collect();
        names.into_iter().collect()
    }

    fn allows(&self, variant: &Variant) -> bool {
        let mut tables = self.tables.iter();
        tables.all(|(name, (header, rows))| {
            rows.contains(&part(variant, header)) != name.ends_with(".forbidden")
        }) && !self.withdrawn.contains(variant)
    }

    fn variants(&self) -> BTreeSet<Variant> {
        let names = self.attributes();
        let all = product(&vec![values(3); names.len()]).into_iter();
        let all = all.map(|row| names.iter().cloned().zip(row).collect::<Variant>());
        all.filter(|variant| self.allows(variant) || self.admitted.contains(variant)).collect()
    }

    /// Makes one random change to itself, and gives the file that says the same.
    fn step(&mut self, rng: &mut Rng) -> Step {
        let names = self.attributes();
        let (name, (header, old)) = rng.choice(self.tables.clone()).unwrap();
        let forbids = name.ends_with(".forbidden");
        let kind = rng.usize(..12);
        let (table, action, header) = match kind {
            0..4 => (None, Action::Add, names),
            4 | 5 => (None, Action::Withdraw, names),
            6 => {
                let mut header = rng.choose_multiple(names, 2);
                header.sort();
                (Some(header.join("-") + ".forbidden"), Action::Forbid, header)
            }
            7 | 8 => (Some(name), Action::Add, header),
            9 | 10 => (Some(name), Action::Withdraw, header),
            _ => (Some(name), Action::Replace, header),
        };
        let count = if action == Action::Replace && !forbids { 6 } else { rng.usize(1..3) };
        let lines = random_lines(header.len(), count, rng);
        let rows = rows_of(&lines);
        let variants =
            rows.iter().map(|row| header.iter().cloned().zip(row.clone()).collect::<Variant>());
        match (&table, action) {
            (None, Action::Add) => {
                for variant in variants {
                    if self.admitted.insert(variant.clone()) {
                        self.withdrawn.remove(&variant);
                    }
                }
            }
            (None, _) => {
                for variant in variants {
                    self.admitted.remove(&variant);
                    self.withdrawn.extend(self.allows(&variant).then_some(variant));
                }
            }
            (Some(name), _) => {
                let taken = match (action, name.ends_with(".forbidden")) {
                    (Action::Replace, false) => &old - &rows,
                    (Action::Replace, true) => &rows - &old,
                    (Action::Withdraw, false) | (Action::Add | Action::Forbid, true) => {
                        rows.clone()
                    }
                    _ => BTreeSet::new(),
                };
                self.admitted.retain(|variant| !taken.contains(&part(variant, &header)));
                let (_, own) =
                    self.tables.entry(name.clone()).or_insert((header.clone(), BTreeSet::new()));
                *own = match action {
                    Action::Add | Action::Forbid => &*own | &rows,
                    Action::Withdraw => &*own - &rows,
                    Action::Replace => rows,
                };
            }
        }
        self.settle();
        Step { table, action, sheet: sheet_of(&header, &lines) }
    }

    fn settle(&mut self) {
        self.tables.retain(|name, (_, rows)| !rows.is_empty() || !name.ends_with(".forbidden"));
        self.admitted =
            self.admitted.iter().filter(|variant| !self.allows(variant)).cloned().collect();
    }

    /// Brings a table with a new attribute, or takes it away again.
    fn toggle_attribute(&mut self, draft: Draft, rng: &mut Rng) -> Draft {
        let is_new = !self.tables.contains_key("extra");
        let header = vec!["a".to_owned(), "x".to_owned()];
        let lines = random_lines(2, 4, rng);
        let rows = rows_of(&lines);
        let domain: BTreeSet<_> = rows.iter().map(|row| row[1].clone()).collect();
        let reshaped = |variant: &Variant| -> Vec<Variant> {
            let mut variant = variant.clone();
            variant.remove("x");
            let with = |value: &String| {
                variant.clone().into_iter().chain([("x".to_owned(), value.clone())]).collect()
            };
            if is_new { domain.iter().map(with).collect() } else { vec![variant] }
        };
        self.withdrawn = self.withdrawn.iter().flat_map(reshaped).collect();
        self.admitted = self.admitted.iter().flat_map(reshaped).collect();
        let draft = if is_new {
            self.admitted.retain(|variant| rows.contains(&part(variant, &header)));
            self.tables.insert("extra".into(), (header.clone(), rows));
            draft.change(Some("extra"), Action::Add, sheet_of(&header, &lines))
        } else {
            self.tables.remove("extra");
            draft.remove(Some("extra"))
        };
        self.settle();
        draft.unwrap()
    }

    fn change(&mut self, kb: &Kb, rng: &mut Rng) -> Revision {
        let is_x_forbidden = self.tables.keys().any(|name| name.ends_with("x.forbidden"));
        finish(match rng.usize(..16) {
            0 if !is_x_forbidden => self.toggle_attribute(draft(kb), rng),
            1 => {
                let steps = (0..3).map(|_| self.step(rng)).collect();
                draft(kb).apply(None, steps, revisor_rules::induce::Effort::Fast.into()).unwrap()
            }
            _ => {
                let Step { table, action, sheet } = self.step(rng);
                draft(kb).change(table.as_deref(), action, sheet).unwrap()
            }
        })
    }
}

fn start(rng: &mut Rng) -> (Product, Kb) {
    let mut model = Product::default();
    let mut sheets = Vec::new();
    for name in ["ab", "bc", "cd"] {
        let header: Row = name.chars().map(String::from).collect();
        let lines = random_lines(2, 5, rng);
        sheets.push((name.to_owned(), sheet_of(&header, &lines)));
        model.tables.insert(name.into(), (header, rows_of(&lines)));
    }
    let declared = r#"{"attributes": {"a": {"values": ["v2", "v0", "v1"]}, "c": {"values": ["v0", "v1", "v2"]}}}"#;
    let schema = serde_json::from_str(if rng.bool() { declared } else { "{}" }).unwrap();
    (model, finish(draft(&Kb::default()).import(schema, sheets).unwrap()).kb)
}

fn listed(kb: &Kb, plan: &Plan) -> BTreeSet<Variant> {
    plan.variants(kb, &Choices::none(kb), None).map(|variant| spelled(kb, &variant)).collect()
}

fn variants_of(kb: &Kb) -> BTreeSet<Variant> {
    listed(kb, &Plan::of(kb).unwrap())
}

fn assert_answers(kb: &Kb, plan: &Plan, legal: &BTreeSet<Variant>, rng: &mut Rng) {
    assert_eq!(*plan.count(), legal.len().into());
    assert_eq!(listed(kb, plan), *legal);
    let names = Vec::from_iter(kb.questions().iter().map(|id| kb.attribute(*id).name().to_owned()));
    let whole: Variant =
        names.iter().map(|name| (name.clone(), format!("v{}", rng.usize(..3)))).collect();
    let (variant, unknown) =
        Choices::new(kb, whole.iter().map(|(name, value)| (&**name, &**value))).unwrap();
    assert_eq!(
        variant.violated(kb).unwrap().is_empty() && unknown.is_empty(),
        legal.contains(&whole)
    );

    let chosen: Variant = whole.into_iter().filter(|_| rng.bool()).collect();
    let fitting: Vec<&Variant> = legal.iter().filter(|variant| agrees(variant, &chosen)).collect();
    let options = plan.options(kb, &choices(kb, &chosen));
    assert_eq!(options.count, fitting.len().into());
    for (id, name) in kb.questions().iter().zip(&names) {
        let offered: BTreeSet<&str> =
            kb.attribute(*id).texts(options.values(*id)).into_iter().collect();
        assert_eq!(offered, fitting.iter().map(|variant| variant[name].as_str()).collect());
    }
    let distance =
        |variant: &Variant| chosen.iter().filter(|(name, value)| variant[*name] != **value).count();
    let repairs = plan.repairs(kb, &choices(kb, &chosen), 3);
    assert!(repairs.iter().all(|repair| plan.fits(repair)));
    assert_eq!(
        repairs.first().map(|repair| distance(&spelled(kb, repair))),
        legal.iter().map(distance).min()
    );
}

#[test]
fn any_history_allows_what_plain_sets_do() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut kb) = start(&mut rng);
        let mut planner = Planner::new(u64::MAX);
        let mut plan = planner.compile(&kb).unwrap();
        let mut replayed = reloaded(&kb);
        replayed.apply(&Edit::Declare(kb.schema().clone())).unwrap();
        let cases = random_lines(2, 8, &mut rng)
            .into_iter()
            .map(|line| [line[0][0].clone(), line[1][0].clone()]);
        let gold =
            std::sync::Arc::new(Gold::read(Sheet::of(["a", "d"], cases), &kb, Some(true)).unwrap());
        let mut verdicts = Verdicts::new(gold.clone(), Served { kb: &kb, plan: &plan });
        let mut linter = Linter::default();
        for _ in 0..40 {
            let before = model.variants();
            let Revision { kb: next, delta, edits, .. } = model.change(&kb, &mut rng);
            let after = model.variants();
            let next_plan = planner.follow(&plan, &next, &delta, Allowance::Change).unwrap();
            let served = Served { kb: &next, plan: &next_plan };
            assert_answers(&next, &next_plan, &after, &mut rng);
            assert_eq!(
                next.admitted().map_or(0, |table| table.rows().count()),
                model.admitted.len()
            );

            let (gained, lost) =
                planner.gained_and_lost([&kb, &next], [&plan, &next_plan], &delta).unwrap();
            assert_eq!(gained, beyond(&after, &before).into(), "seed {seed}");
            assert_eq!(lost, beyond(&before, &after).into(), "seed {seed}");

            edits.iter().for_each(|edit| replayed.apply(edit).unwrap());
            assert_eq!(variants_of(&replayed), after, "seed {seed}");

            verdicts = verdicts.revised(&delta, served);
            assert_eq!(
                verdicts.score(),
                Verdicts::new(gold.clone(), served).score(),
                "seed {seed}"
            );

            let all = Linter::findings(served);
            for finding in
                linter.introduced(Served { kb: &kb, plan: &plan }, served, &delta, &mut planner)
            {
                assert!(all.iter().any(|other| other.code == finding.code && other.subject == finding.subject), "{finding:?}");
            }

            let tables = edits.iter().filter_map(Edit::table).collect();
            let reverted = finish(draft(&next).revert(&kb, &next, &tables).unwrap()).kb;
            assert_eq!(variants_of(&reverted), before, "seed {seed}");
            assert_eq!(variants_of(&finish(draft(&next).restore(&kb)).kb), before, "seed {seed}");

            kb = next;
            plan = next_plan;
            if rng.usize(..6) == 0 {
                kb = strong(&kb);
                plan = planner.recompile(&plan, &kb).unwrap();
            }
        }
    }
}

#[test]
fn a_new_value_is_legal_exactly_where_its_model_is_and_a_rename_changes_only_names() {
    for seed in 0..80 {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut kb) = start(&mut rng);
        for _ in 0..12 {
            kb = model.change(&kb, &mut rng).kb;
        }
        let legal = model.variants();
        let name = ["a", "b"][rng.usize(..2)];
        let Ok(added) = draft(&kb).add_value(name, "new", "v1") else { continue };
        let renamed = |variant: &Variant| {
            let mut variant = variant.clone();
            variant.entry(name.into()).and_modify(|value| *value = value.replace("v1", "new"));
            variant
        };
        let like: BTreeSet<Variant> = legal.iter().map(renamed).collect();
        assert_eq!(variants_of(&finish(added).kb), &legal | &like, "seed {seed}");

        let revision = finish(draft(&kb).rename(name, Some("v1"), "new").unwrap());
        assert!(revision.delta.tables.is_empty());
        assert_eq!(variants_of(&revision.kb), like, "seed {seed}");
        assert_eq!(variants_of(&reloaded(&revision.kb)), like, "seed {seed}");
    }
}

#[test]
fn many_examples_are_judged_as_each_alone_is() {
    let mut rng = Rng::with_seed(1);
    let (mut model, mut kb) = start(&mut rng);
    for _ in 0..20 {
        kb = model.change(&kb, &mut rng).kb;
    }
    let names = model.attributes();
    let rows: Vec<Row> =
        (0..1500).map(|_| names.iter().map(|_| format!("v{}", rng.usize(..3))).collect()).collect();
    let admission = finish(draft(&kb).change(None, Action::Add, Sheet::of(&names, &rows)).unwrap())
        .admission
        .unwrap();
    let violated = |(row, cells): (u32, &Row)| {
        let variant = choices(&kb, &names.iter().cloned().zip(cells.clone()).collect());
        (
            row,
            Vec::from_iter(
                variant.violated(&kb).unwrap().iter().map(|table| table.name().to_owned()),
            ),
        )
    };
    let expected: Vec<_> =
        (2..).zip(&rows).map(violated).filter(|(_, tables)| !tables.is_empty()).collect();
    assert_eq!(admission.legal, rows.len() - expected.len());
    assert_eq!(
        Vec::from_iter(admission.breaches.into_iter().map(|breach| (breach.row, breach.tables))),
        expected
    );
}

#[test]
fn exceptions_with_very_many_values_or_variants_are_served_exactly() {
    // The part numbers are too many for bits, and the last line is too large to list.
    let options: Row = (0..30).map(|number| format!("o{number}")).collect();
    let mut sheets = vec![("parts".to_owned(), sheet("part,o0 p0,no"))];
    sheets.extend(options.iter().map(|name| (name.clone(), Sheet::of([name], [["no|yes"]]))));
    let kb = finish(draft(&Kb::default()).import(Default::default(), sheets).unwrap()).kb;
    let header = [vec!["part".to_owned()], options].concat();
    let line = |part: usize, cell: &str| {
        [vec![Cell::write([&*format!("p{part}")])], vec![cell.to_owned(); 30]].concat()
    };
    let lines = (1..600).map(|part| line(part, "yes")).chain([line(0, "*")]);
    let kb = finish(draft(&kb).change(None, Action::Add, Sheet::of(&header, lines)).unwrap()).kb;
    for kb in [strong(&kb), kb] {
        let plan = Plan::of(&kb).unwrap();
        let count = |pairs: &[(&str, &str)]| {
            plan.options(&kb, &Choices::new(&kb, pairs.iter().copied()).unwrap().0).count
        };
        assert_eq!(count(&[]), (599 + (1u64 << 30)).into());
        assert_eq!(count(&[("part", "p7")]), 1u8.into());
        assert_eq!(count(&[("o0", "yes"), ("o1", "yes")]), (599 + (1u64 << 28)).into());
    }
}
