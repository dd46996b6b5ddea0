//! A product as plain sets of rows, with every question answered by listing all variants.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::{Action, Choices, Draft, Edit, Kb, Limits, Revision, Sheet, Table};

pub type Row = Vec<String>;
pub type Variant = BTreeMap<String, String>;

#[derive(Clone, Debug, Default)]
pub struct Model(pub BTreeMap<String, (Row, BTreeSet<Row>)>);

pub fn product(sets: &[Vec<String>]) -> Vec<Row> {
    let extend = |rows: Vec<Row>, set: &Vec<String>| {
        rows.iter()
            .flat_map(|row| set.iter().map(|v| [&row[..], std::slice::from_ref(v)].concat()))
            .collect()
    };
    sets.iter().fold(vec![Row::new()], extend)
}

pub fn values(count: usize) -> Vec<String> {
    (0..count).map(|value| format!("v{value}")).collect()
}

pub fn draft(kb: &Kb) -> Draft {
    Draft::new(kb, Limits::default())
}

pub fn finish(draft: Draft) -> Revision {
    draft.finish(Effort::Default.into(), &Watch::default()).unwrap()
}

/// From lines of cells with commas between them, of which the first is the header.
pub fn sheet(text: &str) -> Sheet {
    let mut lines = text.split_whitespace().map(|line| line.split(','));
    Sheet::of(lines.next().unwrap(), lines)
}

/// From a schema in JSON, and tables that are named `t0`, `t1` and so on.
pub fn kb_of(schema: &str, tables: &[&str]) -> Kb {
    let sheets =
        tables.iter().enumerate().map(|(place, text)| (format!("t{place}"), sheet(text))).collect();
    finish(draft(&Kb::default()).import(serde_json::from_str(schema).unwrap(), sheets).unwrap()).kb
}

pub fn strong(kb: &Kb) -> Kb {
    kb.induced(Table::is_revised, Effort::Default.into(), &Watch::default()).unwrap()
}

pub fn choices(kb: &Kb, variant: &Variant) -> Choices {
    Choices::new(kb, variant.iter().map(|(name, value)| (name.as_str(), value.as_str()))).unwrap().0
}

pub fn spelled(kb: &Kb, choices: &Choices) -> Variant {
    choices.spelled(kb).map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// The rows of each clause, in the order in which they are tried.
pub fn clauses(kb: &Kb, table: &Table) -> Vec<Vec<Row>> {
    let owned = |set: Vec<std::borrow::Cow<str>>| set.into_iter().map(String::from).collect();
    table
        .program()
        .map(|rule| product(&kb.spelled(table, &rule).into_iter().map(owned).collect::<Vec<_>>()))
        .collect()
}

impl Model {
    /// Up to `most` tables over five attributes of up to four values.
    pub fn random(rng: &mut Rng, most: usize) -> (Self, Kb) {
        let mut model = Self::default();
        for table in 0..rng.usize(1..=most) {
            let width = rng.usize(1..=3);
            let density = rng.f64() * 0.7 + 0.3;
            let header: Row =
                rng.choose_multiple(0..5, width).into_iter().map(|a| format!("a{a}")).collect();
            let all = product(&header.iter().map(|_| values(rng.usize(2..=3))).collect::<Vec<_>>());
            let rows =
                all.iter().filter(|row| **row == all[0] || rng.f64() < density).cloned().collect();
            model.0.insert(format!("t{table}"), (header, rows));
        }
        let kb = model.kb();
        (model, kb)
    }

    pub fn kb(&self) -> Kb {
        let sheets =
            self.0.iter().map(|(name, (header, rows))| (name.clone(), Sheet::of(header, rows)));
        finish(draft(&Kb::default()).import(Default::default(), sheets.collect()).unwrap()).kb
    }

    /// Makes one random change to both.
    pub fn change(&mut self, kb: &Kb, rng: &mut Rng) -> Revision {
        let (name, (header, legal)) = rng.choice(self.0.iter_mut()).unwrap();
        let action = [
            Action::Add,
            Action::Add,
            Action::Add,
            Action::Withdraw,
            Action::Withdraw,
            Action::Replace,
        ][rng.usize(..6)];
        let count = if action == Action::Replace { rng.usize(4..20) } else { rng.usize(1..4) };
        let is_plain = rng.bool();
        let lines =
            (0..count).map(|_| random_line(header.len(), if is_plain { 1 } else { 3 }, rng));
        let lines: Vec<Vec<Row>> = lines.collect();
        let rows: BTreeSet<Row> = lines.iter().flat_map(|line| product(line)).collect();
        *legal = match action {
            Action::Add => &*legal | &rows,
            Action::Withdraw => &*legal - &rows,
            Action::Replace | Action::Forbid => rows.clone(),
        };
        let cells = lines.iter().map(|line| line.iter().map(|set| set.join("|")));
        finish(draft(kb).change(Some(name), action, Sheet::of(&*header, cells)).unwrap())
    }

    pub fn domains(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut domains: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for (header, rows) in self.0.values() {
            for (column, name) in header.iter().enumerate() {
                domains
                    .entry(name.clone())
                    .or_default()
                    .extend(rows.iter().map(|row| row[column].clone()));
            }
        }
        domains
    }

    /// The variants of the whole product's domains that the tables which `count` allow.
    pub fn variants_of(&self, counts: impl Fn(&str) -> bool) -> Vec<Variant> {
        let domains = self.domains();
        let all = product(
            &domains.values().map(|values| values.iter().cloned().collect()).collect::<Vec<_>>(),
        );
        let holds = |variant: &Variant, (header, rows): &(Row, BTreeSet<Row>)| {
            rows.contains(&header.iter().map(|a| variant[a].clone()).collect::<Row>())
        };
        let variants =
            all.into_iter().map(|row| domains.keys().cloned().zip(row).collect::<Variant>());
        variants
            .filter(|variant| {
                self.0.iter().all(|(name, table)| !counts(name) || holds(variant, table))
            })
            .collect()
    }

    pub fn variants(&self) -> Vec<Variant> {
        self.variants_of(|_| true)
    }

    /// Values for some attributes, now and then one that no table has.
    pub fn random_choices(&self, rng: &mut Rng) -> Variant {
        let names: Vec<String> = self.domains().into_keys().filter(|_| rng.bool()).collect();
        names.into_iter().map(|name| (name, format!("v{}", rng.usize(..9) / 2 % 4))).collect()
    }
}

/// For each column, up to `most` of four values.
fn random_line(width: usize, most: usize, rng: &mut Rng) -> Vec<Row> {
    let mut set = |_| {
        let size = rng.usize(1..=most);
        rng.choose_multiple(values(4), size)
    };
    (0..width).map(&mut set).collect()
}

pub fn agrees(variant: &Variant, choices: &Variant) -> bool {
    choices.iter().all(|(name, value)| variant[name] == *value)
}

/// How many of `own` agree with none of `others` in the attributes of both. Some must be shared.
pub fn beyond(own: &BTreeSet<Variant>, others: &BTreeSet<Variant>) -> usize {
    let agree = |a: &Variant, b: &Variant| {
        let mut shared = a.keys().filter(|name| b.contains_key(*name)).peekable();
        shared.peek().is_some() && shared.all(|name| a[name] == b[name])
    };
    own.iter().filter(|variant| !others.iter().any(|other| agree(variant, other))).count()
}

/// As a restart loads it, which numbers the values anew.
pub fn reloaded(kb: &Kb) -> Kb {
    let mut copy = Kb::default();
    kb.tables().for_each(|table| copy.apply(&Edit::Define(kb.definition(table))).unwrap());
    kb.order_edits().iter().for_each(|edit| copy.apply(edit).unwrap());
    copy
}
