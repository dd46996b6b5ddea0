//! Grids, groups and formulas against a list of all variants.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fastrand::Rng;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::{Allowance, Plan, Planner};
use revisor_rules::quality::{Check, Linter, Served};
use revisor_rules::{Action, Choices, Formula, Formulas, Kb, Revision, Sheet, TableKind};
use serde_json::json;

use crate::model::{draft, finish, strong};

const NAMES: [&str; 5] = ["p", "q", "m", "n", "k"];
const LETTERS: [&str; 3] = ["x", "y", "z"];

/// For each attribute, the place of its value. `m` and `k` count from 0, and `n` from -3 in halves.
type Point = [usize; 5];
type Test = Rc<dyn Fn(&Point) -> bool>;
/// The first and the last place of each attribute.
type Bounds = [[usize; 2]; 5];

fn text(column: usize, place: usize) -> String {
    match column {
        0 | 1 => LETTERS[place].to_owned(),
        3 => (place as f64 / 2.0 - 3.0).to_string(),
        _ => place.to_string(),
    }
}

fn cell(column: usize, [first, last]: [usize; 2]) -> String {
    match column {
        0 | 1 => LETTERS[first..=last].join("|"),
        _ => format!("{}..{}", text(column, first), text(column, last)),
    }
}

fn is_within(point: &Point, bounds: &Bounds) -> bool {
    point.iter().zip(bounds).all(|(place, [first, last])| (first..=last).contains(&place))
}

fn atom(rng: &mut Rng) -> (String, Test) {
    let bound = f64::from(rng.u32(..40));
    let test = |test: fn([f64; 5], f64) -> bool| -> Test {
        Rc::new(move |point| {
            let [p, q, m, n, k] = point.map(|place| place as f64);
            test([p, q, m, n / 2.0 - 3.0, k], bound)
        })
    };
    match rng.usize(..12) {
        0 => ("p = q".into(), test(|[p, q, ..], _| p == q)),
        1 => ("z != p".into(), test(|[p, ..], _| p != 2.0)),
        2 => ("q in (x, \"z\")".into(), test(|[_, q, ..], _| q != 1.0)),
        3 => ("p in early".into(), test(|[p, ..], _| p < 2.0)),
        4 => ("m < 2 * n".into(), test(|[_, _, m, n, _], _| m < 2.0 * n)),
        5 => (format!("m + 2*n >= {bound}"), test(|[_, _, m, n, _], b| m + 2.0 * n >= b)),
        6 => (format!("n not in -1.5..{bound}"), test(|[.., n, _], b| n < -1.5 || n > b)),
        7 => (format!("m * n > 4 * {bound}"), test(|[_, _, m, n, _], b| m * n > 4.0 * b)),
        8 => (format!("m <= {bound}"), test(|[_, _, m, ..], b| m <= b)),
        9 => ("k - 2 * n <= 6".into(), test(|[.., n, k], _| k - 2.0 * n <= 6.0)),
        10 => (format!("m + k + n != {bound}"), test(|[_, _, m, n, k], b| m + k + n != b)),
        _ => (
            "(m - 20) * (m - 20) + n * n < 200".into(),
            test(|[_, _, m, n, _], _| (m - 20.0).powi(2) + n * n < 200.0),
        ),
    }
}

fn formula(rng: &mut Rng, depth: usize) -> (String, Test) {
    if depth == 0 {
        return atom(rng);
    }
    let (a, is_a) = formula(rng, depth - 1);
    let (b, is_b) = formula(rng, depth / 2);
    let (c, is_c) = atom(rng);
    match rng.usize(..7) {
        0 => (format!("({a} and {b})"), Rc::new(move |v| is_a(v) && is_b(v))),
        1 | 2 => (format!("({a} or {b})"), Rc::new(move |v| is_a(v) || is_b(v))),
        3 => (format!("(if {a} then {b})"), Rc::new(move |v| !is_a(v) || is_b(v))),
        4 => (format!("(not {a} => {b})"), Rc::new(move |v| is_a(v) || is_b(v))),
        5 => (format!("({a} <=> {b})"), Rc::new(move |v| is_a(v) == is_b(v))),
        _ => (
            format!("(if {a} then {b} else {c})"),
            Rc::new(move |v| if is_a(v) { is_b(v) } else { is_c(v) }),
        ),
    }
}

/// Its table `sizes` is over `p`, `m` and `n`.
struct Model {
    sizes: [usize; 5],
    formulas: BTreeMap<String, (String, Test)>,
    /// What each change of the table has made of some points, the latest last.
    rows: Vec<(Bounds, bool)>,
    admitted: BTreeSet<Point>,
}

impl Model {
    fn random(rng: &mut Rng, sizes: [usize; 5]) -> (Self, Revision) {
        let mut model =
            Self { sizes, formulas: BTreeMap::new(), rows: Vec::new(), admitted: BTreeSet::new() };
        for number in 0..rng.usize(1..4) {
            model.formulas.insert(format!("c{number}"), formula(rng, 1 + number % 2));
        }
        let whole = sizes.map(|size| [0, size - 1]);
        model.rows =
            vec![([[0, 0], whole[1], whole[2], whole[3], whole[4]], true), (model.line(rng), true)];
        let last = |column: usize| text(column, sizes[column] - 1);
        let schema = json!({"attributes": {
            "p": {"values": LETTERS, "groups": {"early": ["first", "y"], "first": ["x"]}},
            "q": {"values": LETTERS},
            "m": {"type": "number", "min": 0, "max": last(2)},
            "n": {"type": "number", "min": -3, "max": last(3), "step": 0.5},
            "k": {"type": "number", "min": 0, "max": last(4)},
        }});
        let sheets = vec![(
            TableKind::Legal,
            "sizes".to_owned(),
            sheet(model.rows.iter().map(|(line, _)| line)),
        )];
        let draft = draft(&Kb::default()).import_kinds(
            serde_json::from_value(schema).unwrap(),
            model.texts(),
            sheets,
        );
        (model, finish(draft.unwrap()))
    }

    fn texts(&self) -> Formulas {
        self.formulas.iter().map(|(name, (text, _))| (name.as_str(), Formula::new(text))).collect()
    }

    fn bounds(&self, rng: &mut Rng) -> Bounds {
        self.sizes.map(|size| {
            let ends = [rng.usize(..size), rng.usize(..size)];
            [
                [0, size - 1],
                [0, size - 1],
                [ends[0]; 2],
                [ends[0].min(ends[1]), ends[0].max(ends[1])],
            ][rng.usize(..4)]
        })
    }

    fn line(&self, rng: &mut Rng) -> Bounds {
        let [p, _, m, n, _] = self.bounds(rng);
        [p, [0, 2], m, n, [0, self.sizes[4] - 1]]
    }

    fn holds(&self, name: &str, point: &Point) -> bool {
        match self.formulas.get(name) {
            Some((_, test)) => test(point),
            None => self
                .rows
                .iter()
                .rfind(|(line, _)| is_within(point, line))
                .is_some_and(|(_, is_legal)| *is_legal),
        }
    }

    fn names(&self) -> Vec<&str> {
        ["sizes"].into_iter().chain(self.formulas.keys().map(String::as_str)).collect()
    }

    /// Those that the named restrictions allow, in the order of the questions.
    fn allowed(&self, names: &[&str]) -> Vec<Point> {
        let point = |mut number: usize| {
            let mut point = [0; 5];
            for column in (0..5).rev() {
                point[column] = number % self.sizes[column];
                number /= self.sizes[column];
            }
            point
        };
        (0..self.sizes.iter().product())
            .map(point)
            .filter(|point| names.iter().all(|name| self.holds(name, point)))
            .collect()
    }

    fn variants(&self) -> BTreeSet<Point> {
        self.allowed(&self.names()).into_iter().chain(self.admitted.iter().copied()).collect()
    }

    fn change(&mut self, kb: &Kb, rng: &mut Rng) -> Revision {
        let name = format!("c{}", rng.usize(..4));
        let draft = match rng.usize(..6) {
            0 => {
                self.formulas.remove(&name);
                draft(kb).constrain(self.texts())
            }
            1 | 2 => {
                let (text, test) = formula(rng, 1);
                let old = self.formulas.insert(name, (text, test.clone()));
                self.admitted.retain(|point| {
                    test(point) || old.as_ref().is_some_and(|(_, old)| !old(point))
                });
                draft(kb).constrain(self.texts())
            }
            3 => {
                let point = self.sizes.map(|size| rng.usize(..size));
                self.admitted.insert(point);
                draft(kb).change(
                    None,
                    Action::Add,
                    Sheet::of(NAMES, [(0..5).map(|column| text(column, point[column]))]),
                )
            }
            kind => {
                let line = self.line(rng);
                self.rows.push((line, kind == 4));
                self.admitted.retain(|point| kind == 4 || !is_within(point, &line));
                draft(kb).change(
                    None,
                    if kind == 4 { Action::Add } else { Action::Withdraw },
                    sheet([&line]),
                )
            }
        };
        let needed = self
            .admitted
            .iter()
            .filter(|point| !self.names().iter().all(|name| self.holds(name, point)));
        self.admitted = needed.copied().collect();
        finish(draft.unwrap())
    }
}

fn sheet<'a>(lines: impl IntoIterator<Item = &'a Bounds>) -> Sheet {
    Sheet::of(
        ["p", "m", "n"],
        lines.into_iter().map(|line| [0, 2, 3].map(|column| cell(column, line[column]))),
    )
}

fn choices(kb: &Kb, sizes: [usize; 5], bounds: &Bounds) -> Choices {
    let narrowed = (0..5).filter(|column| bounds[*column] != [0, sizes[*column] - 1]);
    let cells: Vec<_> =
        narrowed.map(|column| (NAMES[column], cell(column, bounds[column]))).collect();
    let (choices, unknown) =
        Choices::with_ranges(kb, cells.iter().map(|(name, cell)| (*name, cell.as_str()))).unwrap();
    assert_eq!(unknown, []);
    choices
}

fn texts(point: &Point) -> Vec<String> {
    (0..5).map(|column| text(column, point[column])).collect()
}

/// Calls `check` at each version of random histories. In a few, all three grids are large enough for curves.
fn for_each_version(seeds: u64, mut check: impl FnMut(&Model, &BTreeSet<Point>, Served, &mut Rng)) {
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let is_large = seed % 12 == 11;
        let (mut model, first) =
            Model::random(&mut rng, [3, 3, 36, 40, if is_large { 34 } else { 2 }]);
        let mut planner = Planner::new(u64::MAX);
        let mut plan = planner.compile(&first.kb).unwrap();
        let mut kb = first.kb;
        let mut replayed = Kb::default();
        first.edits.iter().for_each(|edit| replayed.apply(edit).unwrap());
        let mut variants = model.variants();
        for _ in 0..if is_large { 1 } else { 5 } {
            assert_eq!(*plan.count(), variants.len().into(), "seed {seed}: {:?}", model.texts());
            check(&model, &variants, Served { kb: &kb, plan: &plan }, &mut rng);
            let next = model.change(&kb, &mut rng);
            let next_plan =
                planner.follow(&plan, &next.kb, &next.delta, Allowance::Change).unwrap();
            let later = model.variants();
            let expected = ((&later - &variants).len().into(), (&variants - &later).len().into());
            assert_eq!(
                planner.gained_and_lost([&kb, &next.kb], [&plan, &next_plan], &next.delta),
                Some(expected),
                "seed {seed}"
            );
            next.edits.iter().for_each(|edit| replayed.apply(edit).unwrap());
            (kb, plan, variants) = (next.kb, next_plan, later);
        }
        assert_eq!(Plan::of(&replayed).unwrap().count(), plan.count(), "seed {seed}");
        assert_eq!(Plan::of(&strong(&kb)).unwrap().count(), plan.count(), "seed {seed}");
    }
}

#[test]
fn counts_options_and_lists_are_exact_for_any_ranges() {
    for_each_version(48, |model, variants, Served { kb, plan }, rng| {
        for _ in 0..4 {
            let bounds = model.bounds(rng);
            let chosen = choices(kb, model.sizes, &bounds);
            let fitting: Vec<&Point> =
                variants.iter().filter(|point| is_within(point, &bounds)).collect();
            let options = plan.options(kb, &chosen);
            assert_eq!(options.count, fitting.len().into());
            for (column, id) in kb.questions().iter().enumerate() {
                let places: BTreeSet<usize> = fitting.iter().map(|point| point[column]).collect();
                let expected = Vec::from_iter(places.into_iter().map(|place| text(column, place)));
                assert_eq!(kb.attribute(*id).texts(options.values(*id)), expected);
            }
            let listed = plan
                .variants(kb, &chosen, None)
                .take(300)
                .map(|own| Vec::from_iter(own.spelled(kb).map(|(_, value)| value.to_owned())));
            assert!(listed.eq(fitting.iter().take(300).map(|point| texts(point))));
        }
    });
}

#[test]
fn a_check_names_what_a_variant_breaks() {
    for_each_version(11, |model, _, Served { kb, .. }, rng| {
        for _ in 0..30 {
            let point = model.sizes.map(|size| rng.usize(..size));
            let broken =
                choices(kb, model.sizes, &point.map(|place| [place; 2])).broken(kb).unwrap();
            let expected = model.names().into_iter().filter(|name| !model.holds(name, &point));
            assert!(broken.iter().map(|own| own.name()).eq(expected));
        }
    });
}

#[test]
fn blame_is_minimal_and_a_repair_keeps_what_it_must_and_moves_least() {
    for_each_version(11, |model, variants, Served { kb, plan }, rng| {
        let point = model.sizes.map(|size| rng.usize(..size));
        let chosen = choices(kb, model.sizes, &point.map(|place| [place; 2]));
        let kept = rng.usize(..5);
        let cost = |other: &Point| {
            let moved = (2..5)
                .map(|column| (other[column].abs_diff(point[column]) << 30) / model.sizes[column]);
            ((0..5).filter(|column| other[*column] != point[*column]).count(), moved.sum::<usize>())
        };
        let place = |(column, (_, value)): (usize, (&str, &str))| {
            (0..).find(|place| text(column, *place) == value).unwrap()
        };
        let repaired = |repair: &Choices| {
            Point::try_from(Vec::from_iter(repair.spelled(kb).enumerate().map(place))).unwrap()
        };
        let repairs: Vec<Point> = plan
            .repairs_keeping(kb, &chosen, &[kb.questions()[kept]], 5)
            .iter()
            .map(repaired)
            .collect();
        assert!(
            repairs.iter().all(|repair| variants.contains(repair) && repair[kept] == point[kept])
        );
        assert_eq!(
            repairs.first().map(cost),
            variants.iter().filter(|other| other[kept] == point[kept]).map(cost).min()
        );

        let bounds = model.bounds(rng);
        let fits =
            |names: &[&str]| model.allowed(names).iter().any(|point| is_within(point, &bounds));
        let blamed: Vec<&str> = Planner::new(u64::MAX)
            .blame(kb, plan, &choices(kb, model.sizes, &bounds))
            .iter()
            .map(|own| own.name())
            .collect();
        assert_eq!(blamed.is_empty(), fits(&model.names()));
        assert!(blamed.is_empty() || !fits(&blamed));
        assert!(blamed.iter().all(|spared| fits(&Vec::from_iter(
            blamed.iter().copied().filter(|name| name != spared)
        ))));
    });
}

#[test]
fn lint_finds_exactly_the_implied_constraints() {
    let mut found = 0;
    for_each_version(11, |model, variants, served, _| {
        let legal = model.allowed(&model.names()).len();
        let is_implied = |name: &&String| {
            model
                .allowed(&Vec::from_iter(model.names().into_iter().filter(|other| other != name)))
                .len()
                == legal
        };
        let expected: BTreeSet<String> = model
            .formulas
            .keys()
            .filter(is_implied)
            .filter(|_| !variants.is_empty())
            .cloned()
            .collect();
        let findings = Linter::findings(served)
            .into_iter()
            .filter(|own| matches!(own.code, Check::ImpliedConstraint | Check::NeverApplies));
        assert_eq!(BTreeSet::from_iter(findings.filter_map(|own| own.subject)), expected);
        found += expected.len();
    });
    assert!(found > 0);
}

#[test]
fn any_text_is_a_formula_or_gets_a_message() {
    const PARTS: [&str; 36] = [
        "if ",
        " then ",
        " else ",
        " and ",
        " or ",
        "not ",
        " in ",
        "(",
        ")",
        ",",
        "..",
        "=",
        "!=",
        "<",
        "<=",
        "<=>",
        "=>",
        "+",
        "-",
        "*",
        "p",
        "q",
        "m",
        "n",
        "x",
        "early",
        "1",
        "0.5",
        "2027-01-02",
        "99999999999999999",
        "\"",
        "`",
        "ž",
        " ",
        ".",
        "\n",
    ];
    let mut rng = Rng::with_seed(1);
    let (_, Revision { kb, .. }) = Model::random(&mut rng, [3, 3, 5, 5, 2]);
    let mut taken = 0;
    for _ in 0..20_000 {
        let depth = rng.usize(..3);
        let (mut text, _) = formula(&mut rng, depth);
        for _ in 0..rng.usize(1..4) {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            let end = text.floor_char_boundary(start + rng.usize(..4));
            text.replace_range(start..end, PARTS[rng.usize(..PARTS.len())]);
        }
        let draft = draft(&kb)
            .constrain(Formulas::from_iter([("c".to_owned(), Formula::new(&text))]))
            .unwrap();
        match draft.finish(Effort::Fast.into(), &Watch::default()) {
            Ok(revision) => taken += usize::from(Plan::of(&revision.kb).is_ok()),
            Err(error) => assert!(
                error.to_string().starts_with("constraint `c`, at character"),
                "{text}: {error}"
            ),
        }
    }
    assert!(taken > 200, "{taken}");
}

#[test]
fn a_formula_past_a_limit_is_refused_without_deep_recursion() {
    let (_, Revision { kb, .. }) = Model::random(&mut Rng::with_seed(1), [3, 3, 5, 5, 2]);
    let cases = [
        ("(".repeat(60_000), "nests deeper"),
        ("not ".repeat(15_000), "nests deeper"),
        ("-".repeat(60_000), "nests deeper"),
        ("p = x => ".repeat(7_000), "nests deeper"),
        ("p = x or ".repeat(500_000), "over the limit"),
        (format!("m{} > 1", " * 99999999999".repeat(5)), "38 digits"),
        (format!("{}m < n", "m + k < n <=> ".repeat(60)), "too many rules"),
    ];
    for (text, cause) in cases {
        let draft = draft(&kb)
            .constrain(Formulas::from_iter([("c".to_owned(), Formula::new(text))]))
            .unwrap();
        let error = draft.finish(Effort::Fast.into(), &Watch::default()).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
