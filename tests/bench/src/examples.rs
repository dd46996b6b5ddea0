//! Whole variants on a product of many tables. They are made up: random legal ones, and such ones with a
//! value changed.

use std::path::Path;

use fastrand::Rng;
use revisor_harness::{Daemon, csv};
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::Plan;
use revisor_rules::{Action, Choices, Draft, Kb, Limits, Table};

use crate::inputs::{induced, read_product, with_reader};
use crate::made_up::{absent_row, consultations, json_of};
use crate::measure::{median, median_time, setup, timed};
use crate::report::{alone, beside, head_of_targets};

const SOLD: usize = 100_000;
const EXCEPTIONS: usize = 10_000;

struct Product {
    kb: Kb,
    plan: Plan,
    rng: Rng,
}

impl Product {
    fn legal(&mut self) -> Choices {
        self.plan.any_variant(&self.kb, &mut self.rng).expect("it has variants")
    }

    fn illegal(&mut self) -> Choices {
        let mut variant = self.legal();
        while self.plan.fits(&variant) {
            let id = *self.rng.choice(self.kb.questions()).expect("it has attributes");
            variant.set(id, self.rng.choice(self.kb.attribute(id).ordered()).copied());
        }
        variant
    }

    fn file(&mut self, count: usize, draw: fn(&mut Self) -> Choices) -> Vec<u8> {
        let variants: Vec<Choices> = (0..count).map(|_| draw(self)).collect();
        let kb = &self.kb;
        let header: Vec<&str> = kb.questions().iter().map(|id| kb.attribute(*id).name()).collect();
        csv(
            &header,
            variants
                .iter()
                .map(|variant| Vec::from_iter(variant.spelled(kb).map(|(_, value)| value))),
        )
    }
}

pub fn run(path: &Path) -> anyhow::Result<()> {
    let kb = induced(read_product(path)?, Effort::Default)?;
    let mut product = Product { plan: Plan::of(&kb)?, kb, rng: Rng::with_seed(71) };
    let mut daemon = setup().start();
    for kb in ["rows", "examples", "plain", "many"] {
        daemon.cli(&["import", kb, &path.canonicalize()?.to_string_lossy()]).exits(0);
    }
    head_of_targets();
    one_example(&mut product, &daemon, ["rows", "examples"], "One example over HTTP");
    sold(&mut product, &daemon)?;

    let file = product.file(EXCEPTIONS, Product::illegal);

    alone("Admitting 10,000 exceptions", timed(|| daemon.post("many/examples", &file)).1);
    alone(
        "Their strong update, with both checks",
        timed(|| daemon.post("many/strong-update", "")).1,
    );
    queries(&mut product, &daemon, &file)?;
    one_example(&mut product, &daemon, ["plain", "many"], "One example more, beside those");
    alone(
        "`generalize`, the best 100 rows",
        timed(|| daemon.post("many/generalize?top=100&dry_run", "")).1,
    );
    let withdrawals = (0..51).map(|_| {
        let file = product.file(1, Product::legal);
        timed(|| daemon.post("examples/examples?action=withdraw", file)).1
    });
    alone("Withdrawing one legal variant", median(withdrawals));
    alone("Start-up with all four kbs", timed(|| daemon.restart()).1);
    Ok(())
}

fn one_example(
    product: &mut Product,
    daemon: &Daemon,
    [of_rows, of_examples]: [&str; 2],
    what: &str,
) {
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..201 {
        let (table, header, row) = absent_row(&product.kb, &mut product.rng);
        let route = format!("{of_rows}/examples?table={table}");
        let files = [
            (route, csv(&header, [row])),
            (format!("{of_examples}/examples"), product.file(1, Product::illegal)),
        ];
        for ((route, file), samples) in files.iter().zip(&mut samples) {
            samples.push(timed(|| daemon.post(route, file)).1);
        }
    }
    let [row, example] = samples.map(median);
    beside(what, example, ("one table row", row), 2.0);
}

fn sold(product: &mut Product, daemon: &Daemon) -> anyhow::Result<()> {
    let file = product.file(SOLD, Product::legal);
    let read = || with_reader(|reader| reader.read(None, &file)).expect("it is a table");
    let check = || {
        let draft = Draft::new(&product.kb, Limits::default()).change(None, Action::Add, read());
        let admission = draft
            .expect("they fit")
            .finish(Effort::Fast.into(), &Watch::default())
            .expect("no table is new")
            .admission;
        assert_eq!(admission.map(|admission| admission.legal), Some(SOLD));
    };
    let reading = median_time(7, read);
    beside(
        "Reading and checking 100,000 legal variants",
        median_time(7, check),
        ("reading alone", reading),
        2.0,
    );
    // A file that names a missing table is sent and read, and then refused.
    let refused = median_time(7, || {
        daemon.send("POST", "plain/examples?action=withdraw&table=none", &file).refused(422)
    });
    beside(
        "The same over HTTP",
        median_time(7, || daemon.post("plain/examples", &file)),
        ("sending and reading", refused),
        2.0,
    );
    Ok(())
}

fn queries(product: &mut Product, daemon: &Daemon, file: &[u8]) -> anyhow::Result<()> {
    let sheet = with_reader(|reader| reader.read(None, file))?;
    let draft = Draft::new(&product.kb, Limits::default()).change(None, Action::Add, sheet)?;
    let kb = draft.induced(Effort::Default.into(), &Watch::default())?;
    let kb = kb.induced(Table::is_revised, Effort::Default.into(), &Watch::default())?;
    let plan = Plan::of(&kb)?;
    // Each product is asked by its own customers, so some of them follow the exceptions.
    let sides =
        [(&product.kb, &product.plan, "plain"), (&kb, &plan, "many")].map(|(kb, plan, name)| {
            let questions = consultations(kb, plan, 2001, 72);
            let in_process: Vec<f64> = questions
                .iter()
                .map(|choices| median_time(5, || plan.options(kb, choices)))
                .collect();
            let route = format!("{name}/options");
            let over_http = median(
                questions
                    .iter()
                    .map(|choices| median_time(1, || daemon.ask(&route, json_of(kb, choices)))),
            );
            [
                median(in_process.iter().copied()),
                in_process.iter().sum::<f64>() / questions.len() as f64,
                over_http,
            ]
        });
    for (place, what) in ["median", "mean", "median over HTTP"].into_iter().enumerate() {
        beside(
            &format!("`options` with them, {what}"),
            sides[1][place],
            ("with none", sides[0][place]),
            5.0,
        );
    }
    Ok(())
}
