//! Tables that stand for far more rows than they have lines, against a flag for each row.

use fastrand::Rng;
use revisor_rules::diff::{Diff, Side};
use revisor_rules::plan::{Allowance, Plan, Planner};
use revisor_rules::quality::{Check, Linter, Served};
use revisor_rules::{Action, Choices, Edit, Kb, Limits, Revision, Rows, Sheet, Table, Trace};

use crate::model::{draft, finish, sheet, strong, values};

/// Each has four values, so a row is a number with two bits for each.
const WIDTH: usize = 10;
const ROWS: usize = 1 << (2 * WIDTH);

/// For each column, the numbers of some values.
type Line = Vec<Vec<usize>>;

fn header() -> Vec<String> {
    (0..WIDTH).map(|column| format!("a{column}")).collect()
}

fn value_in(row: usize, column: usize) -> usize {
    row >> (2 * column) & 3
}

fn rows_of(line: &Line) -> Vec<usize> {
    let extend = |rows: Vec<usize>, (column, set): (usize, &Vec<usize>)| {
        set.iter()
            .flat_map(|value| rows.iter().map(move |row| row | value << (2 * column)))
            .collect()
    };
    line.iter().enumerate().fold(vec![0], extend)
}

fn line_of(rule: &[Vec<impl AsRef<str>>]) -> Line {
    rule.iter()
        .map(|set| set.iter().map(|text| text.as_ref()[1..].parse().unwrap()).collect())
        .collect()
}

/// Mostly `*`, and now and then a plain row.
fn random_line(rng: &mut Rng) -> Line {
    if rng.usize(..5) == 0 {
        return (0..WIDTH).map(|_| vec![rng.usize(..4)]).collect();
    }
    let mut line = vec![vec![0, 1, 2, 3]; WIDTH];
    let narrowed = rng.usize(2..6);
    for column in rng.choose_multiple(0..WIDTH, narrowed) {
        let size = rng.usize(1..4);
        line[column] = rng.choose_multiple(0..4, size);
    }
    line
}

fn sheet_of(lines: &[Line]) -> Sheet {
    let cell = |set: &Vec<usize>| match set.len() {
        4 => "*".to_owned(),
        _ => set.iter().map(|value| format!("v{value}")).collect::<Vec<_>>().join("|"),
    };
    Sheet::of(header(), lines.iter().map(|line| line.iter().map(cell)))
}

#[derive(Clone, PartialEq)]
struct Legal(Vec<bool>);

impl Legal {
    fn of(lines: &[Line]) -> Self {
        let mut legal = Self(vec![false; ROWS]);
        legal.set(lines, true);
        legal
    }

    fn set(&mut self, lines: &[Line], is_legal: bool) {
        lines.iter().flat_map(rows_of).for_each(|row| self.0[row] = is_legal);
    }

    fn rows(&self) -> impl Iterator<Item = usize> {
        (0..ROWS).filter(|row| self.0[*row])
    }

    fn without(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(own, other)| *own && !other).collect())
    }

    fn random(rng: &mut Rng) -> (Self, Kb) {
        let lines: Vec<Line> = (0..16).map(|_| random_line(rng)).collect();
        let declared =
            header().into_iter().map(|name| (name, serde_json::json!({"values": values(4)})));
        let schema = serde_json::json!({"attributes": serde_json::Map::from_iter(declared)});
        let tables = vec![("wide".to_owned(), sheet_of(&lines))];
        let draft = draft(&Kb::default()).import(serde_json::from_value(schema).unwrap(), tables);
        (Self::of(&lines), finish(draft.unwrap()).kb)
    }

    /// Makes one random change to both.
    fn change(&mut self, kb: &Kb, rng: &mut Rng) -> Revision {
        let (action, count) = match rng.usize(..8) {
            0 => (Action::Replace, 12),
            1..4 => (Action::Withdraw, rng.usize(1..3)),
            _ => (Action::Add, rng.usize(1..4)),
        };
        let lines: Vec<Line> = (0..count).map(|_| random_line(rng)).collect();
        match action {
            Action::Replace => *self = Self::of(&lines),
            _ => self.set(&lines, action == Action::Add),
        }
        finish(draft(kb).change(Some("wide"), action, sheet_of(&lines)).unwrap())
    }
}

fn table(kb: &Kb) -> &Table {
    kb.table("wide").unwrap()
}

fn program(kb: &Kb) -> Vec<Line> {
    table(kb).program().map(|rule| line_of(&kb.spelled(table(kb), &rule))).collect()
}

#[track_caller]
fn assert_exact(kb: &Kb, legal: &Legal) {
    let program = program(kb);
    assert!(Legal::of(&program) == *legal);
    assert_eq!(*table(kb).row_count(), legal.rows().count().into());
    let mut attempts = vec![program.len() as u32; ROWS];
    for (place, line) in program.iter().enumerate().rev() {
        rows_of(line).into_iter().for_each(|row| attempts[row] = place as u32 + 1);
    }
    let cost = attempts.into_iter().map(f64::from).sum::<f64>() / ROWS as f64;
    assert!((kb.cost(table(kb)).current - cost).abs() < 1e-9);
}

#[track_caller]
fn assert_answers(kb: &Kb, plan: &Plan, variants: &Legal, rng: &mut Rng) {
    assert_eq!(*plan.count(), variants.rows().count().into());
    let chosen: Vec<(usize, usize)> = rng
        .choose_multiple(0..WIDTH, 7)
        .into_iter()
        .map(|column| (column, rng.usize(..4)))
        .collect();
    let agrees =
        |row: &usize| chosen.iter().all(|(column, value)| value_in(*row, *column) == *value);
    let fitting: Vec<usize> = variants.rows().filter(agrees).collect();
    let names = header();
    let texts = values(4);
    let pairs = chosen.iter().map(|(column, value)| (&*names[*column], &*texts[*value]));
    let options = plan.options(kb, &Choices::new(kb, pairs).unwrap().0);
    assert_eq!(options.count, fitting.len().into());
    for (column, name) in names.iter().enumerate() {
        let id = kb.find_attribute(name).unwrap();
        let occurs = |value: &usize| fitting.iter().any(|row| value_in(*row, column) == *value);
        let expected: Vec<&str> = (0..4).filter(occurs).map(|value| &*texts[value]).collect();
        assert_eq!(kb.attribute(id).texts(options.values(id)), expected);
    }
}

#[test]
fn any_history_has_the_rows_the_cost_and_the_plan_of_the_model() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let (mut legal, mut kb) = Legal::random(&mut rng);
        let mut planner = Planner::new(u64::MAX);
        let mut plan = planner.compile(&kb).unwrap();
        for step in 0..8 {
            if step == 5 {
                let clauses = table(&kb).clause_count();
                kb = strong(&kb);
                assert!(table(&kb).clause_count() <= clauses && table(&kb).exceptions().len() == 0);
                plan = planner.recompile(&plan, &kb).unwrap();
            } else {
                let before = legal.clone();
                let revision = legal.change(&kb, &mut rng);
                let counts = [legal.without(&before), before.without(&legal)]
                    .map(|rows| rows.rows().count().into());
                assert_eq!(revision.delta.counts(), counts);
                plan = planner
                    .follow(&plan, &revision.kb, &revision.delta, Allowance::Change)
                    .unwrap();
                kb = revision.kb;
            }
            assert_exact(&kb, &legal);
            assert_answers(&kb, &plan, &legal, &mut rng);
        }
    }
}

#[test]
fn stored_edits_give_the_same_program_and_tell_when_a_row_last_changed() {
    for seed in 20..30 {
        let mut rng = Rng::with_seed(seed);
        let (mut legal, mut kb) = Legal::random(&mut rng);
        let mut replayed = Kb::default();
        replayed.apply(&Edit::Declare(kb.schema().clone())).unwrap();
        replayed.apply(&Edit::Define(kb.definition(table(&kb)))).unwrap();
        let mut history = Vec::new();
        for _ in 0..6 {
            let before = (kb.clone(), legal.clone());
            let revision = legal.change(&kb, &mut rng);
            let stored: Vec<Edit> =
                serde_json::from_slice(&serde_json::to_vec(&revision.edits).unwrap()).unwrap();
            stored.iter().for_each(|edit| replayed.apply(edit).unwrap());
            kb = revision.kb;
            assert_eq!(program(&replayed), program(&kb), "seed {seed}");
            history.push((before, stored));
        }
        assert_exact(&replayed, &legal);

        for row in rng.choose_multiple(legal.rows(), 20) {
            let value =
                |(column, id): (usize, &_)| kb.attribute(*id).ordered()[value_in(row, column)];
            let cells = table(&kb).columns().iter().enumerate().map(value).collect();
            let mut trace = Trace::new(&kb, table(&kb), vec![Rows::of_cells(WIDTH, cells).into()]);
            let found = history.iter().rposition(|((before, _), edits)| {
                edits.iter().any(|edit| trace.is_touched_by(edit, Some(before)))
            });
            assert_eq!(
                found,
                history.iter().rposition(|((_, before), _)| !before.0[row]),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_diff_and_a_rollback_span_any_changes() {
    let rows = |side: &Side| {
        let [rules, except] = [&side.rules, &side.except]
            .map(|rules| Legal::of(&rules.iter().map(|rule| line_of(rule)).collect::<Vec<_>>()));
        let rows = rules.without(&except);
        assert_eq!(side.rows, rows.rows().count().into());
        rows
    };
    for seed in 40..55 {
        let mut rng = Rng::with_seed(seed);
        let (first, old) = Legal::random(&mut rng);
        let mut legal = first.clone();
        let mut kb = old.clone();
        (0..4).for_each(|_| kb = legal.change(&kb, &mut rng).kb);
        let kb = if rng.bool() { strong(&kb) } else { kb };
        let diff = Diff::between(&old, &kb, Limits::default());
        let added = legal.without(&first);
        let withdrawn = first.without(&legal);
        assert!(
            rows(&diff.tables[0].added) == added && rows(&diff.tables[0].withdrawn) == withdrawn,
            "seed {seed}"
        );
        assert_eq!(
            [diff.gained, diff.lost],
            [added, withdrawn].map(|rows| Some(rows.rows().count().into()))
        );
        assert_exact(&finish(draft(&kb).restore(&old)).kb, &first);
    }
}

#[test]
fn another_table_leaves_the_variants_and_the_unused_rows_of_the_model() {
    for seed in 60..70 {
        let mut rng = Rng::with_seed(seed);
        let (mut legal, mut kb) = Legal::random(&mut rng);
        let alone = Plan::of(&kb).unwrap().size();
        kb = finish(
            draft(&kb)
                .change(Some("tie"), Action::Add, sheet("a0,a1 v0|v1,* v2|v3,v0|v1"))
                .unwrap(),
        )
        .kb;
        let mut planner = Planner::new(u64::MAX);
        let mut plan = planner.compile(&kb).unwrap();
        assert!(plan.size() <= 2 * alone, "the other table has two rules, so it needs two copies");
        for _ in 0..3 {
            let revision = legal.change(&kb, &mut rng);
            plan = planner.follow(&plan, &revision.kb, &revision.delta, Allowance::Change).unwrap();
            kb = revision.kb;
            let is_tied = |row: usize| value_in(row, 0) < 2 || value_in(row, 1) < 2;
            let variants = Legal((0..ROWS).map(|row| legal.0[row] && is_tied(row)).collect());
            assert_answers(&kb, &plan, &variants, &mut rng);

            let findings = Linter::findings(Served { kb: &kb, plan: &plan });
            let unused = findings.iter().find(|finding| {
                finding.code == Check::UnusedRow && finding.subject.as_deref() == Some("wide")
            });
            let count = unused.map_or(0, |finding| finding.count);
            assert_eq!(count, legal.without(&variants).rows().count(), "seed {seed}");
        }
    }
}
