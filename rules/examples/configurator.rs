//! A configurator that links the crate, and needs no daemon.

use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::Planner;
use revisor_rules::{Action, Choices, Draft, Kb, Limits, Schema, Sheet};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let limits = Limits::default();
    let watch = Watch::default();
    let tables = vec![
        ("range".into(), Sheet::of(["band", "power"], [["III", "1kW"], ["IV|V", "1kW|5kW"]])),
        ("heat".into(), Sheet::of(["power", "cooling"], [["1kW", "air"], ["5kW", "water"]])),
    ];
    let draft = Draft::new(&Kb::default(), limits).import(Schema::default(), tables)?;
    let kb = draft.induced(Effort::Default.into(), &watch)?;
    let mut planner = Planner::new(limits.plan_nodes);
    let plan = planner.compile(&kb)?;

    // A weak update makes a new kb and a new plan. The old ones stay valid for whoever has them.
    let launch = Sheet::of(["band", "power"], [["III", "5kW"]]);
    let next = Draft::new(&kb, limits)
        .change(None, Action::Add, launch)?
        .induced(Effort::Default.into(), &watch)?;
    let next_plan = planner.update(&plan, &kb, &next)?;

    for (kb, plan) in [(&kb, &plan), (&next, &next_plan)] {
        let (choices, _unknown) = Choices::new(kb, [("band", "III")])?;
        let options = plan.options(kb, &choices);
        let cooling = kb.find_attribute("cooling")?;
        println!(
            "band III is cooled by {:?}",
            kb.attribute(cooling).texts(options.values(cooling))
        );
    }
    Ok(())
}
