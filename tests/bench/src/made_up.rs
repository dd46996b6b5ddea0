//! Made-up tables, products and questions.

use std::collections::HashSet;

use fastrand::Rng;
use revisor_harness::{Daemon, Row, csv};
use revisor_rules::plan::Plan;
use revisor_rules::{Choices, Kb};

pub struct Table {
    pub header: Row,
    pub rows: Vec<Vec<u32>>,
}

impl Table {
    /// Random rules of about `volume` rows each, and one row in a hundred scattered among them.
    pub fn planted(rows: usize, domains: &[u32], volume: usize, seed: u64) -> Self {
        let (mut rng, mut seen, mut all) = (Rng::with_seed(seed), HashSet::new(), Vec::new());
        let random_row =
            |rng: &mut Rng| domains.iter().map(|size| rng.u32(..*size)).collect::<Vec<u32>>();
        while all.len() < rows - rows / 100 {
            let mut rule = vec![random_row(&mut rng)];
            while rule.len() * 2 <= volume {
                let (column, more) = (rng.usize(..domains.len()), rng.usize(1..4));
                let values = rng.choose_multiple(0..domains[column], more + 1);
                if rule.iter().all(|row| row[column] == rule[0][column]) {
                    let with = |row: &Vec<u32>, value| {
                        [&row[..column], &[value], &row[column + 1..]].concat()
                    };
                    rule = rule
                        .iter()
                        .flat_map(|row| values.iter().map(move |value| with(row, *value)))
                        .collect();
                } else if rng.usize(..8 * domains.len()) == 0 {
                    break;
                }
            }
            all.extend(rule.into_iter().filter(|row| seen.insert(row.clone())));
        }
        all.extend(
            (0..rows / 100).map(|_| random_row(&mut rng)).filter(|row| seen.insert(row.clone())),
        );
        rng.shuffle(&mut all);
        Self {
            header: (0..domains.len()).map(|column| format!("option{column}")).collect(),
            rows: all,
        }
    }

    /// Twelve columns of 6 to 40 values.
    pub fn usual(rows: usize, seed: u64) -> Self {
        Self::planted(
            rows,
            &[12, 6, 40, 8, 20, 6, 9, 30, 7, 16, 10, 24],
            (rows / 20).min(4_000),
            seed,
        )
    }

    pub fn csv_of(&self, rows: &[Vec<u32>]) -> Vec<u8> {
        csv(&self.header, rows.iter().map(|row| row.iter().map(|value| format!("val{value}"))))
    }

    pub fn csv(&self) -> Vec<u8> {
        self.csv_of(&self.rows)
    }

    /// One of its rows with two cells taken from others, so almost surely a new row of known values.
    pub fn stray(&self, rng: &mut Rng) -> Vec<u32> {
        let mut row = self.rows[rng.usize(..self.rows.len())].clone();
        for column in rng.choose_multiple(0..row.len(), 3) {
            row[column] = self.rows[rng.usize(..self.rows.len())][column];
        }
        row
    }
}

/// A product shaped like a car range: most options depend on the model and the market, and some on
/// the option before them. Each table is a file's name and content.
pub fn product(options: usize, models: usize, seed: u64) -> Vec<(String, Vec<u8>)> {
    let (mut rng, mut files) = (Rng::with_seed(seed), Vec::new());
    let sizes: Vec<usize> = (0..options).map(|_| rng.usize(2..7)).collect();
    for (option, size) in sizes.iter().enumerate() {
        let mut columns = vec![("model".to_owned(), models, 4)];
        columns.extend(rng.bool().then(|| ("market".to_owned(), 30, 3)));
        columns.extend(
            (option % 6 > 0 && rng.bool())
                .then(|| (format!("option{}", option - 1), sizes[option - 1], 2)),
        );
        // The values of each column fall into a few groups, and each mix of groups allows some values.
        let groups: Vec<Vec<usize>> = columns
            .iter()
            .map(|(_, size, groups)| (0..*size).map(|_| rng.usize(..*groups)).collect())
            .collect();
        let allowed: Vec<Vec<usize>> = (0..64)
            .map(|_| {
                let most = rng.usize(1..=3);
                rng.choose_multiple(0..*size, most)
            })
            .collect();
        let mixes =
            groups.iter().fold(vec![(Vec::new(), 0)], |mixes: Vec<(Vec<usize>, usize)>, groups| {
                mixes
                    .iter()
                    .flat_map(|(row, mix)| {
                        groups.iter().enumerate().map(move |(value, group)| {
                            ([&row[..], &[value]].concat(), mix * 4 + group)
                        })
                    })
                    .collect()
            });
        let rows = mixes.iter().flat_map(|(row, mix)| {
            allowed[*mix]
                .iter()
                .map(move |value| row.iter().chain([value]).map(|value| format!("v{value}")))
        });
        let header: Row =
            columns.into_iter().map(|(name, ..)| name).chain([format!("option{option}")]).collect();
        files.push((format!("t{option}.csv"), csv(&header, rows)));
    }
    files
}

/// Each table ties the model to one option, and three tables share an option.
pub fn small_tables(count: usize, seed: u64) -> Vec<(String, Vec<u8>)> {
    let mut rng = Rng::with_seed(seed);
    let table = |number: usize| {
        let pairs = (0..100).map(|pair| (pair / 5, pair % 5));
        let legal = pairs.filter(|(model, value)| model % 5 == *value || rng.f64() < 0.8);
        let rows = legal.map(|(model, value)| [format!("m{model}"), format!("v{value}")]);
        (
            format!("t{number}.csv"),
            csv(&["model".to_owned(), format!("option{}", number / 3)], rows),
        )
    };
    (0..count).map(table).collect()
}

/// Each table keeps one attribute of three values different from the next.
pub fn chain(count: usize) -> Vec<(String, Vec<u8>)> {
    let table = |n: usize| {
        (format!("t{n:04}.csv"), format!("a{n},a{}\nx,y|z\ny,x|z\nz,x|y\n", n + 1).into_bytes())
    };
    (0..count).map(table).collect()
}

/// Part numbers, each of one of 50 kinds.
pub fn parts(count: usize, seed: u64) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let row =
        |number| [format!("P{:04}-{number}", rng.u32(..10_000)), format!("k{}", rng.u32(..50))];
    csv(&["part", "kind"], (0..count).map(row))
}

/// The choices at each click of random customers, who go on until one variant is left.
pub fn consultations(kb: &Kb, plan: &Plan, count: usize, seed: u64) -> Vec<Choices> {
    let (mut rng, mut all, mut choices) = (Rng::with_seed(seed), Vec::new(), Choices::none(kb));
    while all.len() < count {
        all.push(choices.clone());
        let options = plan.options(kb, &choices);
        let open: Vec<_> =
            kb.questions().iter().filter(|id| options.values(**id).len() > 1).collect();
        match rng.choice(open) {
            Some(id) => {
                choices.set(*id, rng.choice(options.values(*id).iter().collect::<Vec<_>>()))
            }
            None => choices = Choices::none(kb),
        }
    }
    all
}

/// A table of a kb, its header, and a row that it lacks but that is one value from a row it has.
pub fn absent_row(kb: &Kb, rng: &mut Rng) -> (String, Row, Row) {
    loop {
        let table = rng.choice(kb.tables().collect::<Vec<_>>()).expect("there is a table");
        let mut row =
            table.rows().nth(rng.usize(..table.rows().count())).expect("it has rows").to_vec();
        let column = rng.usize(..row.len());
        row[column] =
            *rng.choice(kb.attribute(table.columns()[column]).ordered()).expect("it has values");
        if !table.contains(&row) {
            let texts = kb.row_texts(table, &row).into_iter().map(str::to_owned).collect();
            return (
                table.name().to_owned(),
                kb.column_names(table).map(str::to_owned).collect(),
                texts,
            );
        }
    }
}

/// Writes a product to the daemon's scratch folder, and imports it.
pub fn import(daemon: &Daemon, kb: &str, files: &[(String, Vec<u8>)]) {
    files.iter().for_each(|(name, content)| _ = daemon.write(&format!("{kb}/{name}"), content));
    daemon.cli(&["import", kb, kb]).exits(0);
}

pub fn json_of(kb: &Kb, choices: &Choices) -> serde_json::Value {
    choices.spelled(kb).collect()
}
