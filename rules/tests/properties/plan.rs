//! The plan against a list of all variants, with changes in between.

use std::collections::BTreeSet;

use fastrand::Rng;
use num_bigint::BigUint;
use revisor_rules::plan::{OverBudget, Plan, Planner};
use revisor_rules::{Action, Choices, Kb};

use crate::model::{
    Model, Variant, agrees, choices, draft, finish, kb_of, product, sheet, spelled, strong, values,
};

/// Calls `check` with random choices at each version of random histories.
fn for_each_question(seeds: u64, mut check: impl FnMut(&Model, &[Variant], &Kb, &Plan, &Variant)) {
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let (mut model, mut kb) = Model::random(&mut rng, 5);
        let mut planner = Planner::new(u64::MAX);
        let mut plan = planner.compile(&kb).unwrap();
        for _ in 0..10 {
            let variants = model.variants();
            assert_eq!(*plan.count(), variants.len().into(), "seed {seed}");
            (0..4).for_each(|_| {
                check(&model, &variants, &kb, &plan, &model.random_choices(&mut rng))
            });
            // A change that is worked out and then dropped must leave no trace.
            planner.trial().update(&plan, &kb, &model.clone().change(&kb, &mut rng).kb).unwrap();
            let next =
                if rng.usize(..6) == 0 { strong(&kb) } else { model.change(&kb, &mut rng).kb };
            (plan, kb) = (planner.update(&plan, &kb, &next).unwrap(), next);
        }
    }
}

#[test]
fn options_counts_and_alternatives_are_exact() {
    for_each_question(250, |_, variants, kb, plan, chosen| {
        let picked = choices(kb, chosen);
        let fitting =
            |chosen: &Variant| Vec::from_iter(variants.iter().filter(|v| agrees(v, chosen)));
        let options = plan.options(kb, &picked);
        assert_eq!(
            (&options.count, plan.fits(&picked)),
            (&fitting(chosen).len().into(), !fitting(chosen).is_empty())
        );
        let mut next = None;
        for id in kb.questions() {
            let attribute = kb.attribute(*id);
            let mut others = chosen.clone();
            let used = |chosen: &Variant| {
                let used = BTreeSet::from_iter(
                    fitting(chosen).into_iter().map(|v| v[attribute.name()].as_str()),
                );
                Vec::from_iter(
                    attribute
                        .texts(attribute.domain())
                        .into_iter()
                        .filter(|text| used.contains(text)),
                )
            };
            assert_eq!(attribute.texts(options.values(*id)), used(chosen));
            others.remove(attribute.name());
            assert_eq!(attribute.texts(&plan.alternatives(kb, &picked, *id)), used(&others));
            next = next.or((used(chosen).len() > 1).then_some(*id));
        }
        assert_eq!(options.next(kb), next);
    });
}

#[test]
fn conflicts_and_their_tables_are_minimal_and_repairs_are_nearest() {
    for_each_question(120, |model, variants, kb, plan, chosen| {
        let (picked, fits) = (choices(kb, chosen), |variants: &[Variant], chosen: &Variant| {
            variants.iter().any(|v| agrees(v, chosen))
        });
        let distance =
            |other: &Variant| chosen.iter().filter(|(name, value)| other[*name] != **value).count();
        let repairs: Vec<Variant> =
            plan.repairs(kb, &picked, 5).iter().map(|repair| spelled(kb, repair)).collect();
        assert_eq!(repairs.first().map(distance), variants.iter().map(distance).min());
        assert!(
            repairs.iter().all(|repair| fits(variants, repair) && repair.keys().eq(chosen.keys()))
        );
        assert!(
            repairs.is_sorted_by_key(distance)
                && BTreeSet::from_iter(&repairs).len() == repairs.len()
        );
        let Some(found) = plan.conflict(kb, &picked) else {
            return assert!(fits(variants, chosen));
        };
        let conflict: Variant = found
            .iter(kb)
            .map(|(id, _)| kb.attribute(id).name())
            .map(|name| (name.to_owned(), chosen[name].clone()))
            .collect();
        let without = |name: &String| {
            conflict.clone().into_iter().filter(|(other, _)| other != name).collect::<Variant>()
        };
        assert!(
            !fits(variants, &conflict)
                && conflict.keys().all(|name| fits(variants, &without(name)))
        );
        let tables: Vec<&str> = Planner::new(u64::MAX)
            .blame(kb, plan, &found)
            .iter()
            .map(|table| table.name())
            .collect();
        if fits(&model.variants_of(|_| false), &conflict) {
            assert!(!fits(&model.variants_of(|name| tables.contains(&name)), &conflict));
            assert!(tables.iter().all(|spared| fits(
                &model.variants_of(|name| name != *spared && tables.contains(&name)),
                &conflict
            )));
        }
    });
}

#[test]
fn variants_are_listed_in_order_from_any_place() {
    let mut rng = Rng::with_seed(4);
    for_each_question(80, |model, variants, kb, plan, chosen| {
        let key = |variant: &Variant| {
            kb.questions()
                .iter()
                .map(|id| kb.attribute(*id))
                .map(|own| {
                    own.texts(own.domain()).iter().position(|text| *text == variant[own.name()])
                })
                .collect::<Vec<_>>()
        };
        let mut fitting: Vec<Variant> =
            variants.iter().filter(|variant| agrees(variant, chosen)).cloned().collect();
        fitting.sort_by_key(key);
        let listed = |after: Option<Choices>| {
            plan.variants(kb, &choices(kb, chosen), after.as_ref())
                .map(|v| spelled(kb, &v))
                .collect::<Vec<_>>()
        };
        assert_eq!(listed(None), fitting);
        // The last variant of a page may have been withdrawn since.
        if let Some(after) = rng.choice(model.variants_of(|_| false)) {
            fitting.retain(|variant| key(variant) > key(&after));
            assert_eq!(listed(Some(choices(kb, &after))), fitting);
        }
    });
}

#[test]
fn many_variants_come_in_order_across_batches() {
    let tables = [format!("a,b {0},{0}", values(70).join("|")), "b,c v1|v3,p v2|v69|v3,q|r".into()];
    let kb =
        kb_of(r#"{"attributes": {"c": {"values": ["r", "p", "q"]}}}"#, &[&tables[0], &tables[1]]);
    let plan = Plan::of(&kb).unwrap();
    let listed = plan.variants(&kb, &Choices::none(&kb), None);
    let listed: Vec<String> =
        listed.map(|v| Vec::from_iter(v.spelled(&kb).map(|(_, text)| text)).join(",")).collect();
    let partners =
        [("r", vec!["v2", "v3", "v69"]), ("p", vec!["v1", "v3"]), ("q", vec!["v2", "v3", "v69"])];
    let rows = partners.into_iter().flat_map(|(c, bs)| {
        product(&[vec![c.into()], values(70), bs.into_iter().map(String::from).collect()])
    });
    assert_eq!(listed, rows.map(|row| row.join(",")).collect::<Vec<_>>());
}

#[test]
fn counts_pass_every_machine_word() {
    for pairs in [20, 50, 300] {
        let tables: Vec<String> =
            (0..pairs).map(|pair| format!("a{pair},b{pair} x,p|q y,p")).collect();
        let kb = kb_of("{}", &tables.iter().map(String::as_str).collect::<Vec<_>>());
        let options =
            Plan::of(&kb).unwrap().options(&kb, &Choices::new(&kb, [("a0", "x")]).unwrap().0);
        assert_eq!(options.count, BigUint::from(3u8).pow(pairs - 1) * 2u8);
    }
}

#[test]
fn attributes_with_many_values_are_exact() {
    let rows = (0..700)
        .map(|value| format!("v{value},v{}|v{}", value % 130, value * 7 % 130))
        .collect::<Vec<_>>()
        .join(" ");
    let kb =
        kb_of("{}", &[&format!("a,b {rows}"), &format!("b,c {},p", values(130)[60..].join("|"))]);
    let expected = (0..700)
        .map(|value| BTreeSet::from([value % 130, value * 7 % 130]).range(60..).count())
        .sum::<usize>();
    assert_eq!(*Plan::of(&kb).unwrap().count(), expected.into());
}

#[test]
fn a_product_past_the_budget_is_an_error() {
    let differ = product(&vec![values(14); 2])
        .into_iter()
        .filter(|row| row[0] != row[1])
        .map(|row| row.join(","))
        .collect::<Vec<_>>()
        .join(" ");
    let tables: Vec<String> = (0..14)
        .flat_map(|a| (0..a).map(move |b| format!("a{a},a{b}")))
        .map(|header| format!("{header} {differ}"))
        .collect();
    let kb = kb_of("{}", &tables.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(Planner::new(10_000).compile(&kb).unwrap_err(), OverBudget(10_000));
}

#[test]
fn a_plan_grows_by_weak_updates_alone() {
    let empty = Kb::default();
    let mut planner = Planner::new(u64::MAX);
    let first = finish(draft(&empty).change(None, Action::Add, sheet("a,b x,p y,q")).unwrap()).kb;
    let plan =
        planner.compile(&empty).and_then(|plan| planner.update(&plan, &empty, &first)).unwrap();
    assert_eq!(plan.growth(), 0.0);
    let added = finish(draft(&first).change(None, Action::Add, sheet("a,b z,r")).unwrap()).kb;
    let plan = planner.update(&plan, &first, &added).unwrap();
    assert_eq!(plan.growth(), 4.0 / 3.0 - 1.0);
    let wider =
        finish(draft(&added).change(Some("t"), Action::Add, sheet("b,c p,1 q,2 r,3")).unwrap()).kb;
    assert_eq!(planner.update(&plan, &added, &wider).unwrap().growth(), 0.0);
}
