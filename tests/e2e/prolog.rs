//! The exported program in Scryer, and the two checks that stand before it is served.

use std::sync::Arc;

use revisor::api::{Code, Origin, Source};
use revisor::config::Config;
use revisor::model::Change;
use revisor::prolog::{Scryer, solve};
use revisor::reviser::{Reviser, Services};
use revisor_policies::Trigger;
use revisor_rules::induce::{Effort, Induced, Instance, Watch, induce};
use revisor_rules::{Action, Draft, Kb, Sheet};

use crate::{BINARY, assert_has, import, lines, setup, with_table};

/// Tries the clauses one by one with an unbound head, so that each failed attempt counts.
const COUNTING: &str = "
attempts(Row, Count) :- findall(Head-Body, clause(allows(_, Head), Body), Clauses), first(Clauses, Row, 0, Count).
first([], _, Count, Count).
first([Head-Body|Clauses], Row, Tried, Count) :-
    Next is Tried + 1,
    ( \\+ \\+ (Head = Row, call(Body)) -> Count = Next ; first(Clauses, Row, Next, Count) ).
mean(Mean) :-
    columns(_, Names), findall(Count, (values(Names, Row), attempts(Row, Count)), Counts),
    sum_list(Counts, Sum), length(Counts, Size), Mean is Sum / Size.
";

#[test]
fn a_counting_interpreter_our_cost_and_equation_2_agree() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut rows: Vec<String> =
        (0..210).map(|n| format!("a{},b{},c{}", n % 5, n % 6, n % 7)).collect();
    rng.shuffle(&mut rows);
    let daemon = with_table(setup(), &format!("a,b,c {}", rows[..90].join(" ")));
    let start = daemon.get("kb")["tables"][0].clone();
    let d = start["rules"].as_f64().unwrap();
    let p = start["cost"]["baseline"].as_f64().unwrap();
    for added in [0, 1, 25] {
        daemon.post("kb/examples", lines(&format!("a,b,c {}", rows[90..90 + added].join(" "))));
        let program = daemon
            .send("GET", "kb/rules?form=flat", "")
            .text
            .replace("\nlegal(Table", "\n:- dynamic(allows/2).\nlegal(Table");
        let mut counted = f64::NAN;
        solve(&(program + COUNTING), "mean(Mean)", |answer| {
            (counted = answer[0].1.parse().unwrap(), false).1
        })
        .unwrap();
        let k = added as f64;
        let own = daemon.get("kb")["tables"][0]["cost"]["current"].as_f64().unwrap();
        let paper = p + k - (k * k - k + 2.0 * k * d) / (2.0 * 210.0);
        assert!(
            (own - counted).abs() < 1e-9 && (own - paper).abs() < 1e-9,
            "{own}, {counted}, {paper}"
        );
    }
}

fn examples(rows: &[[&str; 2]]) -> Change {
    Change::Examples {
        table: None,
        action: Action::Add,
        sheet: Sheet::of(["a", "b"], rows.iter().copied()),
    }
}

/// A kb with one exception is updated strongly, with `spoil` in the works. Returns why it failed.
fn failure_with(spoil: impl FnOnce(&mut Services, &revisor_harness::Setup)) -> String {
    let setup = setup();
    let open = || {
        let mut services =
            Services::open(Config { data: setup.data.clone(), ..Config::default() }).unwrap();
        services.scryer.program = BINARY.into();
        services
    };
    let load = |services: Services| {
        let head = services.store.heads().unwrap().pop().map(|(_, head)| head.unwrap());
        Reviser::load(Arc::new(services), "kb".parse().unwrap(), &head.unwrap_or_default()).unwrap()
    };
    let reviser = load(open());
    let request = Origin::from(Source::Cli).into();
    reviser.writer().submit(examples(&[["x|y", "p"], ["z", "q"]]), &request).unwrap();
    reviser.writer().submit(examples(&[["x", "q"]]), &request).unwrap();
    drop(reviser);
    let mut services = open();
    spoil(&mut services, &setup);
    let reviser = load(services);
    let before = reviser.read.snapshot();
    let problem =
        reviser.scheduler.update_strongly(Trigger::Operator, Source::Cli, None).unwrap_err();
    assert!(
        problem.code == Code::CheckFailed && Arc::ptr_eq(&before, &reviser.read.snapshot()),
        "the old version serves on"
    );
    assert_eq!(reviser.status().failure.unwrap().detail, problem.detail);
    drop(reviser);
    assert_eq!(load(open()).read.snapshot().version, before.version, "nothing was stored");
    problem.detail
}

#[test]
fn the_native_proof_keeps_a_wrong_induction_from_being_served() {
    fn one_rule_short(instance: &Instance, effort: Effort, watch: &Watch) -> Induced {
        Induced { rules: induce(instance, effort, watch).rules.split_off(1), lower_bound: 1 }
    }
    assert_has(
        &failure_with(|services, _| services.inducer.algorithm = one_rule_short),
        &["leave out a legal row"],
    );
}

#[test]
fn scryer_keeps_wrong_rules_from_being_served_even_if_they_passed_the_proof() {
    for (edit, verdict) in [
        ("/^allows/s/'p'/'r'/", "should be legal"),
        ("/^allows/s/'[pq]'/_/", "should be illegal"),
        ("s/^allows(/allows((/", ""),
    ] {
        let spoil = |services: &mut Services, setup: &revisor_harness::Setup| {
            // It spoils the program on its way, and keeps the process that the daemon started.
            let script = format!(
                "#!/bin/sh\nsed \"{edit}\" > \"$0.pl\"\nexec {BINARY} \"$@\" < \"$0.pl\"\n"
            );
            let source = setup.write("spoiler.txt", script);
            services.scryer.program = source.with_extension("sh");
            // A file that this process had open for writing could not be run while another thread forks.
            revisor_harness::run(
                std::process::Command::new("install").arg(&source).arg(&services.scryer.program),
            )
            .exits(0);
        };
        assert_has(&failure_with(spoil), &["the check in Scryer failed", verdict]);
    }
}

fn kb(rows: &[[&str; 2]]) -> Kb {
    let sheet = Sheet::of(["a", "b"], rows.iter().copied());
    let draft = Draft::new(&Kb::default(), Default::default()).change(None, Action::Add, sheet);
    draft.unwrap().induced(Effort::Default.into(), &Watch::default()).unwrap()
}

fn passes(induced: &Kb, truth: &Kb) -> bool {
    let scryer = Scryer { program: BINARY.into(), limits: Default::default() };
    scryer.check(induced, truth, &truth.tables().collect::<Vec<_>>(), 1, &Watch::default()).is_ok()
}

#[test]
fn scryer_alone_tells_wrong_rules_from_right_ones() {
    let truth = kb(&[["x", "p|q"], ["y", "p"]]);
    let candidates = [&truth, &kb(&[["x|y", "p|q"]]), &kb(&[["x|y", "p"]])];
    assert_eq!(candidates.map(|induced| passes(induced, &truth)), [true, false, false]);
}

#[test]
fn scryer_tells_them_apart_among_more_values_than_keep_their_spelling() {
    let half = |odd: usize| {
        (0..6000).map(|n| format!("part {}", 2 * n + odd)).collect::<Vec<_>>().join("|")
    };
    let even = half(0);
    let odd = half(1);
    let truth = kb(&[[&even, "p"], [&odd, "q"]]);
    assert!(passes(&truth, &truth) && !passes(&kb(&[[&even, "q"], [&odd, "p"]]), &truth));
}

#[test]
fn query_runs_any_goal_and_survives_bad_ones() {
    let daemon = setup().start();
    import(&daemon, "kb", &[("one.csv", "a,b x|y,p x,q"), ("two.csv", "b,c p,1 q,2")]).exits(0);
    let query = |goal: &str| daemon.cli(&["query", "kb", goal]);
    assert_eq!(query("legal_variant([A, B, '1'])").exits(0), "A = x, B = p\nA = y, B = p\n");
    assert_eq!(
        query("findall(R, legal(one, R), _All), length(_All, N).")
            .exits(0)
            .trim()
            .rsplit(' ')
            .next(),
        Some("3")
    );
    assert_eq!(query("legal(one, [x, q])").exits(0), "true\n");
    assert_eq!(query("legal(one, [other, p])").exits(1), "false\n");
    assert_has(&query("legal(one,").exits(2), &["syntax_error"]);
    assert_has(&query("missing(1)").exits(2), &["existence_error"]);
}

#[test]
fn the_forbidden_form_allows_the_same_rows_and_has_a_budget() {
    let daemon = with_table(setup(), "a,b x|y|z,p|q x,r");
    let mut rows = Vec::new();
    let program = daemon.cli(&["export", "kb", "--form", "forbidden"]).exits(0);
    solve(&program, "legal(variants, Row)", |answer| (rows.push(answer[0].1.clone()), true).1)
        .unwrap();
    assert_eq!(rows, ["[x,p]", "[x,q]", "[x,r]", "[y,p]", "[y,q]", "[z,p]", "[z,q]"]);
    assert_eq!(
        daemon.cli(&["export", "kb", "--form", "forbidden", "--format", "csv"]).exits(0),
        "a,b,#forbidden\ny|z,r,yes\n"
    );
    assert_eq!(
        daemon.get("kb/rules?form=forbidden&format=json")["tables"][0]["rules"],
        serde_json::json!([[["y", "z"], ["r"]]])
    );
    daemon.write("table.csv", lines("a,b x,p y,q"));
    assert_has(
        &daemon.cli(&["induce", "table.csv", "--form", "forbidden", "--budget", "1"]).exits(1),
        &["budget of 1 rules"],
    );
}

#[test]
fn the_widest_table_and_the_longest_sets_pass_through_scryer() {
    let daemon = setup().start();
    let header = (0..250).map(|column| format!("c{column}")).collect::<Vec<_>>().join(",");
    daemon.post(
        "wide/examples",
        lines(&format!("{header} {},x|y {}", ["x"; 249].join(","), ["z"; 250].join(","))),
    );
    assert_eq!(
        daemon.post("long/examples", lines(&format!("a,b {},p other,q", crate::values(20_000))))["variants"],
        "20001"
    );
}
