//! No client can take what the others need. The benchmarks measure the delays.

use std::io::Write;
use std::net::TcpStream;

use revisor_harness::{Daemon, wait_for};
use serde_json::{Map, Value, json};

use crate::samples::zip;
use crate::{lines, setup, values, with_table};

fn request(daemon: &Daemon, method: &str, path: &str, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "{method} {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all((head + body).as_bytes()).unwrap();
    stream
}

#[test]
fn long_polls_leave_room_for_queries() {
    let daemon = with_table(setup().config("[limits]\nconnections = 32"), "a x");
    let mut polls = Vec::new();
    wait_for("the polls to fill their share", || {
        polls.push(request(&daemon, "GET", "/v1/kbs/kb?after=1&wait=5m", ""));
        daemon.attempt("GET", "kb?after=1&wait=1ms", &[]).is_ok_and(|reply| reply.status == 429)
    });
    wait_for("an answer", || {
        daemon
            .try_send("POST", "/v1/kbs/kb/options", &[], b"")
            .is_ok_and(|reply| reply.status == 200)
    });
}

#[test]
fn probes_and_changes_keep_their_room_when_all_connections_are_taken() {
    let mut daemon = with_table(setup().config("[limits]\nconnections = 8"), "a x");
    daemon.restart();
    let _idle: Vec<_> = (0..12).map(|_| request(&daemon, "GET", "/v1/kbs/kb", "")).collect();
    let agent = |method: &str, path: &str, token: &str, body: &str| {
        let head = format!(
            "{method} {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut stream = TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
        stream.write_all(head.as_bytes()).unwrap();
        std::io::read_to_string(stream).unwrap()[9..12].to_owned()
    };
    assert_eq!(agent("POST", "/v1/kbs/kb/options", "", ""), "429");
    assert_eq!(agent("GET", "/healthz", "", ""), "200");
    assert_eq!(agent("GET", "/metrics", "", ""), "200");
    assert_eq!(agent("POST", "/v1/kbs/kb/examples", &daemon.token, "a\ny"), "200");
}

/// Without an end, this stream would keep the daemon from stopping.
#[test]
fn variants_are_streamed_for_as_long_as_somebody_reads() {
    let mut daemon = setup().start();
    let table = |name: &str| lines(&format!("{name} {}", values(100)));
    let tables = ["a", "b", "c", "d", "e", "f"].map(|name| (format!("{name}.csv"), table(name)));
    daemon
        .post("kb/import", zip(&tables.each_ref().map(|(name, text)| (&**name, text.as_bytes()))));

    let file = daemon.send(
        "POST",
        "kb/variants?format=csv",
        r#"{"limit": 250000, "choices": {"a": "v7"}}"#,
    );
    assert_eq!(file.headers["revisor-count"], "10000000000");
    let expected =
        (0..250_000).map(|n| format!("v7,v0,v0,v{},v{},v{}", n / 10_000, n / 100 % 100, n % 100));
    assert!(file.text.lines().eq(["a,b,c,d,e,f".to_owned()].into_iter().chain(expected)));

    let listed = daemon.cli(&["variants", "kb", "--limit", "2500", "--json"]).json();
    assert_eq!(listed["variants"].as_array().unwrap().len(), 2500);
    assert_eq!(listed["variants"][2499]["e"], "v24");
    assert_eq!(listed["more"], true);

    let endless =
        request(&daemon, "POST", "/v1/kbs/kb/variants?format=csv", r#"{"limit": 1000000000000}"#);
    assert!(endless.peek(&mut [0]).is_ok());
    drop(endless);
    daemon.stop();
    assert!(daemon.log().contains(r#""is_drained":true"#));
}

#[test]
fn repairs_along_a_long_chain_are_the_nearest() {
    let daemon = setup().start();
    let link =
        |n: usize| (format!("t{n:03}.csv"), lines(&format!("a{n},a{} x,y|z y,x|z z,x|y", n + 1)));
    let tables: Vec<_> = (0..200).map(link).collect();
    daemon.post(
        "kb/import",
        zip(&Vec::from_iter(tables.iter().map(|(name, text)| (&**name, text.as_bytes())))),
    );
    let choices: Map<String, Value> = (0..=200).map(|n| (format!("a{n}"), json!("x"))).collect();
    let explanation =
        daemon.post("kb/explain", json!({"choices": choices, "limit": 100}).to_string());
    let changes =
        |repair: &Value| repair.as_object().unwrap().values().filter(|value| *value != "x").count();
    let repairs = explanation["repairs"].as_array().unwrap();
    assert_eq!(repairs.iter().map(changes).collect::<Vec<_>>(), [100; 100]);
}
