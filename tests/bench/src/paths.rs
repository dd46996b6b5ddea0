//! Every command, as a whole process against a daemon, on made-up products of several sizes.

use std::path::PathBuf;

use fastrand::Rng;
use revisor_harness::{Daemon, Setup, csv, wait_for};
use revisor_rules::induce::Effort;
use revisor_rules::plan::Plan;
use revisor_rules::{AttributeId, Choices, Kb};

use crate::inputs::{induced, read_product};
use crate::made_up::{self, Table, absent_row};
use crate::measure::{binary, median, timed};
use crate::report::time;
use crate::timings::Timings;

type Files = Vec<(String, Vec<u8>)>;

#[derive(clap::Args)]
pub struct Paths {
    /// Another build of revisor. It takes turns with this one, and each time is also given as a ratio to its own
    #[arg(long, value_name = "BINARY")]
    against: Option<PathBuf>,
    /// Only the sizes whose title has this text
    #[arg(long, default_value = "")]
    only: String,
    /// About how long to repeat each size. Each runs at least once
    #[arg(long, default_value_t = 10.0)]
    seconds: f64,
}

impl Paths {
    pub fn run(&self) -> anyhow::Result<()> {
        let product = |options, models| move || made_up::product(options, models, 61);
        let table = |rows| move || vec![("table.csv".into(), Table::usual(rows, 62).csv())];
        let small_tables = |count| move || made_up::small_tables(count, 67);
        let parts = |count| move || vec![("parts.csv".into(), made_up::parts(count, 68))];
        self.products(
            "A product of",
            &[
                ("10 tables", &product(10, 6)),
                ("100 tables", &product(100, 20)),
                ("300 tables", &product(300, 70)),
            ],
        )?;
        self.products(
            "One table of",
            &[
                ("1,000 rows", &table(1_000)),
                ("100,000 rows", &table(100_000)),
                ("1,000,000 rows", &table(1_000_000)),
            ],
        )?;
        self.products(
            "Up to the limits",
            &[
                ("500 tables", &small_tables(500)),
                ("5,000 tables", &small_tables(5_000)),
                ("50,000 values", &parts(50_000)),
                ("500,000 values", &parts(500_000)),
            ],
        )?;
        let mut timings = Timings::default();
        for (title, kbs) in [("1 kb", 1), ("10 kbs", 10), ("100 kbs", 100)] {
            if title.contains(&self.only) {
                timings.begin(title);
                self.repeat(|daemons| fleet(&mut timings, daemons, kbs));
            }
        }
        timings.print("A daemon with");
        Ok(())
    }

    fn products(&self, title: &str, sizes: &[(&str, &dyn Fn() -> Files)]) -> anyhow::Result<()> {
        let mut timings = Timings::default();
        for (title, make) in sizes.iter().filter(|(title, _)| title.contains(&self.only)) {
            timings.begin(title);
            let folder = Setup::new(binary());
            for (name, content) in make() {
                folder.write(&format!("product/{name}"), content);
            }
            let path = folder.root.path().join("product");
            let kb = induced(read_product(&path)?, Effort::Default)?;
            let plan = library(&mut timings, &kb)?;
            let product = Product { path: path.to_string_lossy().into_owned(), kb, plan };
            self.repeat(|daemons| product.commands(&mut timings, daemons));
        }
        timings.print(title);
        Ok(())
    }

    /// Each round has new daemons, this build's first.
    fn repeat(&self, mut round: impl FnMut(&mut [Daemon])) {
        let mut spent = 0.0;
        // The daemon that goes first warms the machine for the other, so each must have its turn.
        for count in 0.. {
            if spent > self.seconds && (count % 2 == 0 || self.against.is_none()) {
                break;
            }
            let binaries = [binary()].into_iter().chain(self.against.clone());
            let mut daemons: Vec<Daemon> = binaries.map(|path| Setup::new(path).start()).collect();
            spent += timed(|| round(&mut daemons)).1;
        }
    }
}

fn library(timings: &mut Timings, kb: &Kb) -> anyhow::Result<Plan> {
    let plan = Plan::of(kb)?;
    let digits = plan.count().to_string();
    let questions = made_up::consultations(kb, &plan, 201, 64);
    let compile = median((0..3).map(|_| timed(|| Plan::of(kb)).1));
    let options = median(questions.iter().map(|choices| timed(|| plan.options(kb, choices)).1));
    timings.note("Rows", kb.tables().map(|table| table.rows().count()).sum::<usize>().to_string());
    timings.note("Variants", format!("{}.{}e{}", &digits[..1], &digits[1..2], digits.len() - 1));
    timings.note("Library: compile", time(compile));
    timings.note("Library: options", time(options));
    Ok(plan)
}

struct Product {
    path: String,
    kb: Kb,
    plan: Plan,
}

impl Product {
    fn commands(&self, timings: &mut Timings, daemons: &mut [Daemon]) {
        let Self { path, kb, plan } = self;
        let mut rng = Rng::with_seed(63);
        timings.command(daemons, "`import`, with both checks", 1, &["import", "kb", path]);
        timings.command(daemons, "`import` again, unchanged", 3, &["import", "kb", path]);
        for choices in made_up::consultations(kb, plan, 51, 64) {
            let body = made_up::json_of(kb, &choices);
            timings
                .quick(daemons, "HTTP: options", |daemon| daemon.ask("kb/options", body.clone()));
        }

        let (table, header, row) = absent_row(kb, &mut rng);
        let dropped: Vec<_> = (0..5).map(|_| absent_row(kb, &mut rng)).collect();
        for daemon in &*daemons {
            daemon.write("row.csv", csv(&header, [&row]));
            for (table, ..) in &dropped {
                std::fs::create_dir_all(daemon.inbox(&format!("kb/{table}")))
                    .expect("it is writable");
            }
        }
        timings.command(daemons, "`add` one row", 1, &["add", "kb", "row.csv", "--table", &table]);
        // A file that is there before its folder is watched must rest first.
        std::thread::sleep(std::time::Duration::from_millis(100));
        for (version, (table, header, row)) in (2..).zip(&dropped) {
            timings.step(daemons, "Inbox: one row", |daemon| {
                daemon.drop_file(&format!("kb/{table}/{version}.csv"), csv(header, [row]));
                daemon.get(&format!("kb?after={version}"))
            });
        }
        timings.command(daemons, "`strong-update`", 1, &["strong-update", "kb"]);

        let pair = |(name, value): (&str, &str)| format!("{name}={value}");
        let row = header.iter().zip(&row).map(|(name, value)| pair((name, value)));
        let variant = plan.complete(kb, &Choices::none(kb)).expect("it has a variant");
        let random = |id: &AttributeId| {
            let attribute = kb.attribute(*id);
            let value = rng.choice(attribute.ordered()).expect("it has values");
            pair((attribute.name(), attribute.text(*value)))
        };
        let questions: [(_, _, Vec<String>); 3] = [
            ("`origin`", "origin", row.collect()),
            ("`check`", "check", variant.spelled(kb).map(pair).collect()),
            (
                "`explain`, 10 choices",
                "explain",
                kb.questions().iter().take(10).map(random).collect(),
            ),
        ];
        for (label, command, pairs) in &questions {
            let words = [*command, "kb"].into_iter().chain(pairs.iter().map(String::as_str));
            timings.command(daemons, label, 9, &Vec::from_iter(words));
        }
        let withdraw = ["withdraw", "kb", "row.csv", "--table", &table, "--force"];
        timings.command(daemons, "`withdraw` one row", 1, &withdraw);
        for line in [
            "status kb",
            "variants kb",
            "log kb",
            "export kb",
            "export kb --version 1",
            "diff kb 1 8",
            "lint kb",
            "review kb",
            "backup backup.jsonl",
            "verify",
        ] {
            let label = format!("`{}`", line.replace(" kb", ""));
            timings.command(daemons, &label, 9, &Vec::from_iter(line.split(' ')));
        }
        timings.command(daemons, "`rollback`", 1, &["rollback", "kb", "1"]);
        start_up(timings, daemons);
    }
}

fn start_up(timings: &mut Timings, daemons: &mut [Daemon]) {
    for _ in 0..3 {
        daemons.iter_mut().for_each(Daemon::kill);
        timings.step(daemons, "Start-up", Daemon::restart);
    }
}

fn fleet(timings: &mut Timings, daemons: &mut [Daemon], kbs: usize) {
    const FILES: usize = 10_000;
    let table = Table::usual(2_000, 65);
    for daemon in &*daemons {
        for kb in 0..kbs {
            daemon.post(&format!("kb{kb}/examples"), table.csv());
        }
    }
    for _ in 0..21 {
        timings.step(daemons, "`/metrics`", |daemon| daemon.send("GET", "/metrics", ""));
    }
    timings.command(daemons, "`status`", 21, &["status"]);
    start_up(timings, daemons);
    let name = |nth: usize| format!("kb{}/{nth:05}.csv", nth % kbs);
    for daemon in &mut *daemons {
        let mut rng = Rng::with_seed(66);
        daemon.kill();
        for nth in 0..FILES {
            daemon.drop_file(&name(nth), table.csv_of(&[table.stray(&mut rng)]));
        }
    }
    timings.step(daemons, "A backlog of 10,000 files", |daemon| {
        daemon.restart();
        wait_for("the backlog", || {
            (FILES - kbs..FILES).all(|nth| !daemon.inbox(&name(nth)).exists())
        });
    });
}
