//! The read side of a kb with no writer, beside a daemon whose log it follows.

use std::fs;
use std::sync::Arc;

use revisor::api::Code;
use revisor::config::Config;
use revisor::model::{Chosen, Version};
use revisor::reviser::{Pace, Publisher, ReadSide, Services};
use revisor::store::Batch;
use revisor::store::format::Entry;
use revisor_harness::{Daemon, Setup};
use revisor_rules::export::Format;
use revisor_rules::plan::Planner;
use serde::Serialize;
use serde_json::{Value, json};

use crate::store::{copy_folder, furnished};
use crate::{assert_has, lines, setup};

struct Follower {
    setup: Setup,
    services: Arc<Services>,
    read: Arc<ReadSide>,
    planner: Planner,
}

impl Follower {
    /// Opens a copy of a daemon's store.
    fn of(daemon: &mut Daemon) -> Self {
        let setup = setup();
        daemon.stop();
        copy_folder(&daemon.data.join("store"), &setup.data.join("store"));
        daemon.restart();
        let config = Config { data: setup.data.clone(), ..Config::default() };
        let mut planner = Planner::new(config.limits.kb.plan_nodes);
        let services = Arc::new(Services::open(config).unwrap());
        let head = services.store.heads().unwrap().remove(0).1.unwrap();
        let (state, _) = services.store.load("kb", head.version).unwrap();
        let read =
            ReadSide::new(services.clone(), "kb".parse().unwrap(), &head, state, &mut planner);
        Self { setup, services, read: Arc::new(read.unwrap()), planner }
    }

    fn take(&mut self, entry: Entry) {
        let mut batch = Batch::default();
        batch.put_entry("kb", &entry);
        self.services.store.commit(batch).unwrap();
        self.read.follow(entry, &mut self.planner).unwrap();
    }

    #[track_caller]
    fn assert_answers_like(&self, daemon: &Daemon) {
        let snapshot = self.read.consult().unwrap();
        let chosen = Chosen(vec![("a", "x".into()), ("b", "p".into())]);
        let choices = json!({"a": "x", "b": "p"});
        let options = snapshot.options(&chosen, None, false, Pace::ANY).unwrap();
        assert_eq!(sent(options), daemon.ask("kb/options", choices.clone()));
        let program = snapshot.printed(Format::Prolog).unwrap().bytes;
        assert_eq!(program, daemon.send("GET", "kb/rules", "").text);

        let history = self.read.history();
        let versions: Result<Vec<_>, _> = history.versions(snapshot.version, 1000).collect();
        assert_eq!(
            outlines(sent(versions.unwrap())),
            outlines(daemon.get("kb/versions")["versions"].take())
        );
        let diff = history.diff(Version(2), snapshot.version).unwrap();
        assert_eq!(sent(diff), daemon.get("kb/diff?from=2"));
        assert_eq!(
            sent(history.provenance(&chosen).unwrap()),
            daemon.ask("kb/provenance", choices)
        );
        assert_eq!(sent(self.read.held().list().unwrap()), daemon.get("kb/held")["held"]);

        let own = sent(self.read.status());
        let theirs = daemon.get("kb");
        for field in ["version", "epoch", "variants", "updates", "held", "score"] {
            assert_eq!(own[field], theirs[field], "{field}");
        }
    }
}

/// As a client would read it.
fn sent(answer: impl Serialize) -> Value {
    serde_json::from_str(&serde_json::to_string(&answer).unwrap()).unwrap()
}

/// The costs and the seconds are left out, since reading a number can change its last digit.
fn outlines(versions: Value) -> Vec<[Value; 5]> {
    let outline = |record: &Value| {
        ["version", "time", "cause", "hash", "variants"].map(|field| record[field].clone())
    };
    versions.as_array().unwrap().iter().map(outline).collect()
}

fn last_entry(daemon: &Daemon) -> Value {
    daemon.get("kb/log?limit=1")[0].take()
}

fn parsed(entry: Value) -> Entry {
    serde_json::from_value(entry).unwrap()
}

#[test]
fn a_read_side_answers_from_a_store_and_follows_each_kind_of_entry() {
    let mut daemon = furnished(setup());
    let mut follower = Follower::of(&mut daemon);
    follower.assert_answers_like(&daemon);
    let changes = [
        ("POST", "kb/examples", "a,b\nv|w,p|q"),
        ("POST", "kb/strong-update", ""),
        ("POST", "kb/examples?action=withdraw", "a,b\nw,q"),
        ("PUT", "kb/gold?force", "a,c,expected\nw,2,legal"),
        ("PUT", "kb/schema?force", "[attributes.c]\nvalues = ['2', '1', '3']"),
        ("POST", "kb/examples?table=four&force", "c,d\n1|2,m"),
        ("POST", "kb/strong-update", ""),
        ("DELETE", "kb?table=four&force", ""),
        ("POST", "kb/rollback", r#"{"version": 4}"#),
    ];
    for (method, path, body) in changes {
        daemon.send(method, path, body).is(200);
        follower.take(parsed(last_entry(&daemon)));
        follower.assert_answers_like(&daemon);
    }

    Publisher::new(follower.read.clone()).write().unwrap();
    let published = fs::read_to_string(follower.setup.data.join("published/kb/rules.pl"));
    assert_eq!(published.unwrap(), daemon.send("GET", "kb/rules", "").text);
}

#[test]
fn a_read_side_refuses_a_gap_and_an_entry_of_another_history() {
    let mut daemon = furnished(setup());
    let mut follower = Follower::of(&mut daemon);
    daemon.post("kb/examples", lines("a,b v,p"));
    daemon.post("kb/examples", lines("a,b w,p"));
    let later = last_entry(&daemon);
    let mut renumbered = later.clone();
    renumbered["record"]["version"] = json!(6);
    for (entry, cause) in [(later, "not the next"), (renumbered, "another number of variants")] {
        let problem = follower.read.follow(parsed(entry), &mut follower.planner).unwrap_err();
        assert_eq!(problem.code, Code::Damaged);
        assert_has(&problem.detail, &[cause]);
        assert_eq!(follower.read.snapshot().version, Version(5));
    }
}
