//! Input past a limit gets a clear refusal, under a cap on memory and time, and overload gets 429.

use std::io::{Read, Write};
use std::net::TcpStream;

use revisor_harness::{Daemon, wait_for};
use rustix::process::{Resource, Rlimit, prlimit};
use serde_json::json;

use crate::samples::zip;
use crate::{assert_has, lines, setup, values, with_table};

/// Past these caps the daemon is killed, and the test fails.
fn capped(config: &str) -> Daemon {
    let daemon = with_table(setup().config(config), "a,b x,p");
    for (resource, most) in [(Resource::Data, 2 << 30), (Resource::Cpu, 60)] {
        prlimit(Some(daemon.pid()), resource, Rlimit { current: Some(most), maximum: Some(most) })
            .unwrap();
    }
    daemon
}

fn connect(daemon: &Daemon, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

fn upload_head(daemon: &Daemon, length: u64) -> String {
    format!(
        "POST /v1/kbs/kb/examples HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\ncontent-length: {length}\r\n\r\n",
        daemon.token
    )
}

fn answer(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    _ = stream.read_to_end(&mut bytes);
    String::from_utf8(bytes).unwrap()
}

#[test]
fn each_default_limit_refuses_in_little_memory() {
    let daemon = capped("");
    let names = |count: usize| (0..count).map(|n| format!("c{n}")).collect::<Vec<_>>().join(",");
    let files = [
        (format!("{}\n{}", names(251), ["x"; 251].join(",")), "limit of 250 columns"),
        (",".repeat(5_000_000) + "a\n" + &",".repeat(5_000_000) + "x", "empty"),
        (format!("a\n{}", "x".repeat(1025)), "limit of 1024 bytes"),
        (format!("a\n{}", "x\n".repeat(10_000_001)), "limit of 10000000 rows"),
        (format!("a\n{}", values(500_001).replace('|', "\n")), "limit is 500000"),
    ];
    for (content, cause) in files {
        assert_has(&daemon.send("POST", "new/examples", content).refused(422), &[cause]);
    }
    assert_has(
        &answer(connect(&daemon, &upload_head(&daemon, 1 << 40))),
        &["413", "limit of 256.0 MiB"],
    );
    assert_has(
        &daemon.send("POST", "kb/check", " ".repeat(17 << 20)).refused(413),
        &["limit of 16.0 MiB"],
    );
    assert_has(
        &daemon.send("POST", "kb/variants", r#"{"limit": 10001}"#).refused(422),
        &["at most 10000"],
    );
    std::fs::File::create(daemon.root.path().join("huge")).unwrap().set_len(100 << 30).unwrap();
    std::fs::create_dir_all(daemon.inbox("kb"))
        .and_then(|()| {
            std::fs::rename(daemon.root.path().join("huge"), daemon.inbox("kb/huge.csv"))
        })
        .unwrap();
    wait_for("the huge file", || daemon.inbox("kb/_rejected/huge.csv").exists());
    assert!(daemon.memory("VmHWM") < 6e8 && daemon.version("new") == 0);
}

#[test]
fn limits_can_be_set_and_hold_for_what_grows_bit_by_bit() {
    let daemon = capped(
        "[limits]\nkbs = 2\nheld = 1\nunpacked = '1 MiB'\n[limits.kb]\nrows = 5\ntables = 2\nattributes = 3",
    );
    let bomb = zip(&[("content.csv", &vec![b' '; 64 << 20])]);
    for route in ["examples", "import"] {
        assert_has(
            &daemon.send("POST", &format!("kb/{route}"), &bomb).refused(422),
            &["unpacked, it passes the limit of 1.0 MiB"],
        );
    }
    daemon.post("kb/examples", lines("a,b y,p y,q z,p z,q"));
    assert_has(
        &daemon.send("POST", "kb/examples", lines("a,b x,q")).refused(422),
        &["6 clauses", "limit is 5"],
    );
    assert_has(
        &daemon.send("POST", "kb/examples?table=two", lines("c,d x,p")).refused(422),
        &["4 attributes"],
    );
    daemon.send("POST", "kb/examples?table=two", lines("a x")).is(202);
    assert_has(
        &daemon.send("POST", "kb/examples?table=two", lines("a y")).refused(413),
        &["limit of 1 held"],
    );
    daemon.post("kb/held/1/approve", "");
    assert_has(
        &daemon.send("POST", "kb/examples?table=three", lines("a x")).refused(422),
        &["3 tables"],
    );
    daemon.post("second/examples", lines("a x"));
    assert_has(
        &daemon.send("POST", "third/examples", lines("a x")).refused(413),
        &["limit of 2 kbs"],
    );
}

#[test]
fn a_product_past_the_node_budget_is_refused_and_stops_no_restart() {
    let mut daemon = capped("");
    let mut rng = fastrand::Rng::with_seed(1);
    for table in 0..400 {
        let (a, b) = (rng.usize(..50), rng.usize(50..100));
        let rows: String = (0..64)
            .filter(|_| rng.f64() < 0.9)
            .map(|n| format!("\nv{},v{}", n / 8, n % 8))
            .collect();
        daemon.write(&format!("tangle/t{table}.csv"), format!("a{a},a{b}{rows}"));
    }
    assert_has(
        &daemon.cli(&["import", "kb", "tangle", "--force"]).exits(1),
        &["too entangled", "plan_nodes"],
    );
    assert_eq!(daemon.post("kb/examples", lines("a,b y,p"))["version"], 2);
    daemon.restart();
    assert_eq!(daemon.ask("kb/options", json!({}))["count"], "2");
}

#[test]
fn slow_clients_are_cut_off_and_too_many_are_turned_away() {
    let daemon = capped("[limits]\nidle = '1s'\nconnections = 4");
    let silent = connect(&daemon, "");
    let half_head = connect(&daemon, "GET /healthz HT");
    let half_body = connect(&daemon, &(upload_head(&daemon, 100) + "a,b\ny,p"));
    let crowd: Vec<TcpStream> = (0..4)
        .map(|_| connect(&daemon, "GET /v1/kbs/kb HTTP/1.1\r\nhost: localhost\r\n\r\n"))
        .collect();
    assert!(crowd.into_iter().map(answer).filter(|answer| answer.contains("429")).count() >= 3);
    assert!(
        answer(silent).is_empty()
            && !answer(half_head).contains("200")
            && answer(half_body).contains("408")
    );
    wait_for("room", || daemon.attempt("GET", "kb", &[]).is_ok_and(|reply| reply.status == 200));
    assert_eq!(daemon.version("kb"), 1);
}

#[test]
fn too_many_waiting_writes_or_uploads_get_429_while_queries_go_on() {
    let daemon = capped("[limits]\nqueued_writes = 2\nfile = '2 MiB'\nuploads = '3 MiB'");
    let start = upload_head(&daemon, 2 << 20) + "a,b";
    let mut hoarders = Vec::new();
    wait_for("the uploads to be full", || {
        // The probe may take the room first, and then this hoarder is the one refused.
        hoarders.push(connect(&daemon, &start));
        daemon.send("POST", "kb/examples", " ".repeat(2 << 20)).status == 429
    });
    let refusal = answer(connect(&daemon, &start));
    assert!(refusal.contains("429") && refusal.contains("connection: close"), "{refusal}");
    drop(hoarders);
    let statuses: Vec<u16> = std::thread::scope(|scope| {
        let daemon = &daemon;
        let writers: Vec<_> = (0..12)
            .map(|n| {
                scope.spawn(move || {
                    daemon.send("POST", &format!("kb/examples?table=t{n}&force"), "a\nx").status
                })
            })
            .collect();
        assert_eq!(daemon.ask("kb/options", json!({}))["count"], "1");
        writers.into_iter().map(|writer| writer.join().unwrap()).collect()
    });
    let count = |status: u16| statuses.iter().filter(|other| **other == status).count() as u64;
    assert!(
        count(429) > 0 && count(429) + count(200) == 12 && daemon.version("kb") == 1 + count(200),
        "{statuses:?}"
    );
}

#[test]
fn a_connection_is_said_to_close_exactly_when_its_body_was_not_read() {
    let daemon = with_table(setup(), "a x");
    let closes =
        |path: &str, body: &str| daemon.send("POST", path, body).headers.contains_key("connection");
    let large = format!("{}{{}}", " ".repeat(1 << 18));
    assert!(closes("kb/evaluation?limit=99999", &large) && closes("kb/pause", &large));
    assert!(
        !closes("kb/options", &large) && !closes("kb/options", "{") && !closes("none/pause", "")
    );
}
