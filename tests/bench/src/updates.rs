//! Acknowledged weak updates beside a bare fsync, the delay of the inbox, and an idle daemon.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use revisor_harness::csv;
use revisor_rules::induce::Effort;
use revisor_rules::plan::Plan;

use crate::inputs::{induced, name, read_product};
use crate::made_up::{Table, absent_row, consultations};
use crate::measure::{cpu, median, median_time, setup, timed};
use crate::report::{Target, beside, head_of_targets, target, time};

pub fn run(product: Option<&Path>) -> anyhow::Result<()> {
    let daemon = setup().start();
    let mut rng = Rng::with_seed(21);
    let tables = [("small", Table::usual(30_000, 22)), ("large", Table::usual(300_000, 23))];
    tables.iter().for_each(|(kb, table)| _ = daemon.post(&format!("{kb}/examples"), table.csv()));
    let mut file = std::fs::File::create(daemon.root.path().join("bare"))?;
    let mut samples: [Vec<f64>; 3] = Default::default();
    // They take turns, so that a slow spell of the disk hits all alike.
    for _ in 0..501 {
        for ((kb, table), samples) in tables.iter().zip(&mut samples) {
            let path = format!("{kb}/examples");
            let row = table.csv_of(&[table.stray(&mut rng)]);
            let (receipt, seconds) = timed(|| daemon.post(&path, &row));
            samples.extend((receipt["changed"] == true).then_some(seconds));
        }
        samples[2]
            .push(median_time(1, || file.write_all(&[7; 512]).and_then(|()| file.sync_all())));
    }
    let [small, large, fsync] = samples.map(median);
    head_of_targets();
    let allowed = 2.0 * fsync + 1e-3;
    target(
        "One row over HTTP, into 30,000",
        time(small),
        format!("two fsyncs of {} and 1 ms", time(fsync)),
        small / allowed,
        Target::AtMost(1.0),
    );
    beside("One row into 300,000", large, ("into 30,000", small), 1.5);

    let table = &tables[0].1;
    // A file that is there before its folder is watched must rest first.
    std::fs::create_dir_all(daemon.inbox("small")).expect("it is writable");
    let through_inbox = |nth: usize| {
        let rows: Vec<_> = (0..30).map(|_| table.stray(&mut rng)).collect();
        let content = table.csv_of(&rows);
        let version = daemon.version("small");
        std::thread::sleep(Duration::from_millis(20));
        median_time(1, || {
            (
                daemon.drop_file(&format!("small/{nth}.csv"), &content),
                daemon.get(&format!("small?after={version}")),
            )
        })
    };
    let delays: Vec<f64> = (0..101).map(through_inbox).collect();
    let worst = delays.iter().copied().fold(0.0, f64::max);
    let usual = median(delays);
    target(
        &format!("From a rename into the inbox to served, worst of 101 (median {})", time(usual)),
        time(worst),
        "100 ms".into(),
        worst / 0.1,
        Target::AtMost(1.0),
    );

    std::thread::sleep(Duration::from_secs(2));
    let before = cpu(&daemon);
    std::thread::sleep(Duration::from_secs(20));
    let used = cpu(&daemon) - before;
    target(
        "CPU of an idle daemon in 20 s, counted in ticks of 10 ms",
        format!("{:.0} ms", used * 1e3),
        "20 s".into(),
        used / 20.0,
        Target::AtMost(0.002),
    );
    product.map_or(Ok(()), with_gold)
}

/// A third of the cases are whole variants, a third partial, and a third partial with a value changed.
fn with_gold(product: &Path) -> anyhow::Result<()> {
    let daemon = setup().start();
    let mut rng = Rng::with_seed(24);
    let kb = induced(read_product(product)?, Effort::Default)?;
    let plan = Plan::of(&kb)?;
    let case = |(nth, mut choices): (usize, revisor_rules::Choices)| {
        if nth % 3 == 0 {
            choices = plan.complete(&kb, &choices).expect("a consultation fits");
        } else if nth % 3 == 1 {
            let id = *rng.choice(kb.questions()).expect("there are attributes");
            choices.set(id, rng.choice(kb.attribute(id).ordered()).copied());
        }
        let cells = kb
            .questions()
            .iter()
            .map(|id| choices.get(*id).map_or("", |value| kb.attribute(*id).text(value)));
        cells.chain([if plan.fits(&choices) { "legal" } else { "illegal" }]).collect::<Vec<_>>()
    };
    let header: Vec<&str> =
        kb.questions().iter().map(|id| kb.attribute(*id).name()).chain(["expected"]).collect();
    let gold =
        csv(&header, consultations(&kb, &plan, 10_000, 25).into_iter().enumerate().map(case));
    let path = product.canonicalize()?;
    for kb in ["plain", "gold"] {
        daemon.cli(&["import", kb, &path.to_string_lossy()]).exits(0);
    }
    daemon.send("PUT", "gold/gold", gold).is(200);
    let mut samples: [Vec<f64>; 4] = Default::default();
    let rows: Vec<_> = (0..101).map(|_| absent_row(&kb, &mut rng)).collect();
    for (action, samples) in ["add", "withdraw"].into_iter().zip(samples.chunks_mut(2)) {
        for (table, header, row) in &rows {
            for (kb, samples) in ["plain", "gold"].into_iter().zip(samples.iter_mut()) {
                samples.push(median_time(1, || {
                    daemon.post(
                        &format!("{kb}/examples?table={table}&action={action}&force=true"),
                        csv(header, [row]),
                    )
                }));
            }
        }
    }
    let [plain, gold, plain_out, gold_out] = samples.map(median);
    for (verb, plain, gold) in [("Adding", plain, gold), ("Withdrawing", plain_out, gold_out)] {
        beside(
            &format!("{verb} one row of {}, with 10,000 gold cases", name(product)),
            gold,
            ("without", plain),
            2.0,
        );
    }
    Ok(())
}
