//! Each costly read stops once it is interrupted.

use revisor_rules::diff::Diff;
use revisor_rules::export::Export;
use revisor_rules::induce::Effort;
use revisor_rules::interrupt::{Interrupt, Interrupted};
use revisor_rules::plan::{Plan, Planner};
use revisor_rules::quality::{Gold, Linter, Served, Verdicts, review};
use revisor_rules::{Choices, Kb, Limits};

use crate::model::{kb_of, sheet};

#[test]
fn every_costly_read_passes_a_point() {
    let kb = kb_of("{}", &["a,b x,p y,q", "b,c p,1 q,2"]);
    let plan = Plan::of(&kb).unwrap();
    let served = Served { kb: &kb, plan: &plan };
    let (clash, _) = Choices::new(&kb, [("a", "x"), ("c", "2")]).unwrap();
    let gold = Gold::read(sheet("a,expected x,legal"), &kb, None).unwrap();
    let reads: [(&str, &(dyn Fn() + Sync)); 9] = [
        ("compile", &|| _ = Planner::new(1000).compile(&kb)),
        ("conflict", &|| _ = plan.conflict(&kb, &clash)),
        ("repairs", &|| _ = plan.repairs(&kb, &clash, 5)),
        ("variants", &|| _ = plan.variants(&kb, &Choices::none(&kb), None).count()),
        ("diff", &|| _ = Diff::between(&Kb::default(), &kb, Limits::default())),
        ("lint", &|| _ = Linter::findings(served)),
        ("review", &|| _ = review(&kb, kb.table("t0").unwrap(), 5)),
        ("evaluate", &|| _ = Verdicts::new(gold.clone().into(), served)),
        ("forbidden", &|| _ = Export::new(&kb, None).unwrap().inverted(Effort::Fast, 10)),
    ];
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for (name, read) in reads {
        let interrupt = Interrupt::default();
        assert_eq!(one_thread.install(|| interrupt.run(read)), Ok(()), "{name}");
        interrupt.raise();
        assert_eq!(one_thread.install(|| interrupt.run(read)), Err(Interrupted), "{name}");
    }
}
