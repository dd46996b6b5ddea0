//! A made-up range of windows, with sizes in millimetres and formulas, on grids of two finenesses.

use fastrand::Rng;
use revisor_harness::Daemon;
use revisor_rules::plan::Plan;
use revisor_rules::{Choices, Kb};

use crate::inputs::load;
use crate::measure::{median, setup, timed};
use crate::report::{alone, beside, head_of_targets};

const SCHEMA: &str = include_str!("../windows/schema.toml");
const CONSTRAINTS: &str = include_str!("../windows/constraints.toml");
const SIZES: &str = include_str!("../windows/sizes.csv");
const CONSULTATIONS: usize = 200;

/// In seconds.
struct Figures {
    import: f64,
    /// The median and the mean, through the library.
    options: [f64; 2],
}

pub fn run() -> anyhow::Result<()> {
    head_of_targets();
    let daemon = setup().start();
    let formulas =
        |step| measure(&daemon, step, &[("constraints.toml", CONSTRAINTS), ("sizes.csv", SIZES)]);
    let usual = formulas("1")?;
    beside("`import`", usual.import, ("the target", 1.0), 1.0);
    beside("`options`, median", usual.options[0], ("the target", 1e-4), 1.0);
    beside("`options`, mean", usual.options[1], ("the target", 1e-4), 1.0);
    other_paths(&daemon);
    finer("with arithmetic", &formulas("0.1")?, &usual, 15.0);

    let ranges = table_of_ranges();
    let tables = |step| measure(&daemon, step, &[("limits.csv", &ranges), ("sizes.csv", SIZES)]);
    finer("with 300 lines of ranges", &tables("0.1")?, &tables("1")?, 1.5);

    daemon.write("hard/schema.toml", SCHEMA);
    daemon.write(
        "hard/constraints.toml",
        "volume = 'width * height * sill_depth * floor <= 900000000 + width * width'",
    );
    let (refusal, seconds) = timed(|| daemon.cli(&["import", "hard", "hard"]).exits(1));
    anyhow::ensure!(refusal.contains("`volume`"), "{refusal}");
    alone("Refusing a formula over four grids", seconds);
    Ok(())
}

fn finer(what: &str, fine: &Figures, coarse: &Figures, most: f64) {
    beside(
        &format!("`import` in tenths, {what}"),
        fine.import,
        ("in millimetres", coarse.import),
        most,
    );
    beside(
        &format!("`options` in tenths, {what}, mean"),
        fine.options[1],
        ("in millimetres", coarse.options[1]),
        most,
    );
}

/// The sizes within which each combination of three options is made.
fn table_of_ranges() -> String {
    let mut rng = Rng::with_seed(5);
    let mut line = |_| {
        let opening = ["fixed", "turn", "tilt", "tilt_turn", "awning", "slide"][rng.usize(..6)];
        let glazing = ["double", "triple", "acoustic", "vacuum"][rng.usize(..4)];
        let profile = ["slim", "standard", "thermal", "passive", "heritage"][rng.usize(..5)];
        let [width, height] = [rng.u32(400..1500), rng.u32(400..1300)]
            .map(|least| format!("{least}..{}", least + rng.u32(200..1300)));
        format!("{opening},{glazing},{profile},{width},{height}\n")
    };
    "opening,glazing,profile,width,height\n".to_owned()
        + &String::from_iter((0..300).map(&mut line))
}

fn measure(daemon: &Daemon, step: &str, files: &[(&str, &str)]) -> anyhow::Result<Figures> {
    let folder = daemon.root.path().join("product");
    _ = std::fs::remove_dir_all(&folder);
    daemon.write("product/schema.toml", SCHEMA.replace("step = 1,", &format!("step = {step},")));
    for (name, text) in files {
        daemon.write(&format!("product/{name}"), text);
    }
    let import = |run| {
        timed(|| {
            daemon
                .cli(&["import", &format!("{}-{step}-{run}", &files[0].0[..6]), "product"])
                .exits(0)
        })
        .1
    };
    let import = median((0..5).map(import));
    let times = consult(&load(&folder)?)?;
    Ok(Figures {
        import,
        options: [median(times.iter().copied()), times.iter().sum::<f64>() / times.len() as f64],
    })
}

/// The time of each answer, while customers make their choices in a random order.
fn consult(kb: &Kb) -> anyhow::Result<Vec<f64>> {
    let plan = Plan::of(kb)?;
    let mut rng = Rng::with_seed(9);
    let mut times = Vec::new();
    for _ in 0..CONSULTATIONS {
        let mut choices = Choices::none(kb);
        let mut options = plan.options(kb, &choices);
        while let Some(id) = rng.choice(Vec::from_iter(
            kb.questions().iter().filter(|id| options.values(**id).len() > 1),
        )) {
            let values = options.values(*id);
            choices.set(*id, values.nth(rng.usize(..values.len())));
            let seconds;
            (options, seconds) = timed(|| plan.options(kb, &choices));
            times.push(seconds);
        }
    }
    Ok(times)
}

fn other_paths(daemon: &Daemon) {
    let kb = "constr-1-0";
    let fitting = r#"{"choices": {"glazing": "triple", "height": "1800", "market": "Nordic"}}"#;
    let heavy = r#"{"choices": {"glazing": "triple", "height": "2000", "width": "2500"}}"#;
    for (route, body) in [("options", fitting), ("complete", fitting), ("explain", heavy)] {
        alone(
            &format!("`{route}` over HTTP"),
            median((0..21).map(|_| timed(|| daemon.post(&format!("{kb}/{route}"), body)).1)),
        );
    }
    let edit = |area: u32| {
        let file = CONSTRAINTS.replace("3600000", &(3_600_000 + area).to_string());
        timed(|| daemon.send("PUT", &format!("{kb}/constraints"), &file).is(200)).1
    };
    alone("Changing one formula", median((1..6).map(|step| edit(step * 10_000))));
    alone("`lint`", timed(|| daemon.get(&format!("{kb}/lint"))).1);
}
