//! What a planner accepts must not depend on what it happens to remember.

use fastrand::Rng;
use revisor_rules::diff::Diff;
use revisor_rules::plan::{Allowance, Plan, Planner};
use revisor_rules::{Action, Delta, Kb, Limits};

use crate::model::{Model, draft, finish, kb_of, product, sheet, strong, values};

/// The tables that keep so many attributes all different.
fn clique(name: &str, size: usize) -> Vec<String> {
    let pairs = product(&vec![values(size); 2]);
    let rows: Vec<String> =
        pairs.iter().filter(|row| row[0] != row[1]).map(|row| row.join(",")).collect();
    let header = |a| (0..a).map(move |b| format!("{name}{a},{name}{b}"));
    (0..size).flat_map(header).map(|header| format!("{header} {}", rows.join(" "))).collect()
}

fn kb_with(tables: &[String]) -> Kb {
    kb_of("{}", &tables.iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn a_warm_planner_accepts_exactly_what_a_cold_one_does() {
    let one = kb_with(&clique("a", 7));
    let mut two = one.clone();
    for (place, table) in clique("b", 7).iter().enumerate() {
        let name = format!("u{place}");
        two = finish(draft(&two).change(Some(&name), Action::Add, sheet(table)).unwrap()).kb;
    }
    let mut refusals = 0;
    for budget in (0..4_000).step_by(100) {
        let mut warm = Planner::new(budget);
        _ = warm.compile(&one);
        let is_refused = Planner::new(budget).compile(&two).is_err();
        assert_eq!(warm.compile(&two).is_err(), is_refused, "budget {budget}");
        refusals += usize::from(is_refused);
    }
    assert!((1..40).contains(&refusals), "{refusals}");
}

#[test]
fn a_dropped_trial_changes_no_later_plan() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut kb) = Model::random(&mut rng, 5);
        let mut planners = [Planner::new(u64::MAX), Planner::new(u64::MAX)];
        let mut plans = planners.each_mut().map(|planner| planner.compile(&kb).unwrap());
        for _ in 0..15 {
            let tried = model.clone().change(&kb, &mut rng).kb;
            planners[0].trial().update(&plans[0], &kb, &tried).unwrap();
            let next = model.change(&kb, &mut rng).kb;
            plans = [0, 1].map(|side| planners[side].update(&plans[side], &kb, &next).unwrap());
            kb = next;
            let figures = |plan: &Plan| (plan.count().clone(), plan.size(), plan.growth());
            assert_eq!(figures(&plans[0]), figures(&plans[1]), "seed {seed}");
        }
    }
}

/// A grid whose neighbours must differ gets harder with each table that is given all its rows.
#[test]
fn whatever_was_accepted_can_be_induced_compared_and_withdrawn() {
    const SIDE: usize = 5;
    const BUDGET: u64 = 1_500;
    let cells = || (0..SIDE * SIDE).map(|cell| (cell / SIDE, cell % SIDE));
    let down = cells().filter(|(i, _)| i + 1 < SIDE).map(|(i, j)| format!("x{i}{j},x{}{j}", i + 1));
    let right =
        cells().filter(|(_, j)| j + 1 < SIDE).map(|(i, j)| format!("x{i}{j},x{i}{}", j + 1));
    let headers: Vec<String> = down.chain(right).collect();
    let start = kb_with(&Vec::from_iter(headers.iter().map(|header| format!("{header} 0,1 1,0"))));
    let changed = |kb: &Kb, action, header: &str, rows: &str| {
        finish(draft(kb).change(None, action, sheet(&format!("{header} {rows}"))).unwrap()).kb
    };
    for seed in 0..8 {
        let mut order = headers.clone();
        Rng::with_seed(seed).shuffle(&mut order);
        let mut planner = Planner::new(BUDGET);
        let mut kb = start.clone();
        let mut plan = planner.compile(&kb).unwrap();
        let mut accepted = 0;
        for header in &order {
            let next = changed(&kb, Action::Add, header, "0|1,2 2,0|1");
            let Ok(next_plan) = planner.update(&plan, &kb, &next) else { break };
            (kb, plan) = (next, next_plan);
            accepted += 1;
        }
        assert!((1..order.len()).contains(&accepted), "seed {seed}: {accepted} accepted");

        let induced = Planner::new(BUDGET).recompile(&plan, &strong(&kb)).unwrap();
        assert_eq!(induced.count(), plan.count());
        let diff = Diff::between(&start, &kb, Limits { plan_nodes: BUDGET, ..Limits::default() });
        assert_eq!(diff.gained.unwrap(), plan.count() - 2u8);
        for header in &order[..accepted] {
            let next = changed(&kb, Action::Withdraw, header, "0,2");
            planner
                .trial()
                .follow(&plan, &next, &Delta::between(&kb, &next), Allowance::Correction)
                .unwrap();
        }
    }
}
