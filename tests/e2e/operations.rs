//! What scripts and service managers rely on: exit statuses, settings, readiness and the API's description.

use revisor_harness::{rows_of_text, run, wait_for};

use crate::{assert_has, lines, setup, values, with_table};

#[test]
fn the_commands_say_yes_no_and_wrong_by_their_exit_status() {
    let daemon = setup().start();
    daemon.write("tx.csv", lines("band,power III,1kW IV,2kW"));
    assert_has(&daemon.cli(&["add", "tx", "tx.csv"]).exits(0), &["Version 1"]);
    assert_eq!(daemon.cli(&["check", "tx", "band=III", "power=1kW"]).exits(0), "legal\n");
    assert_has(
        &daemon.cli(&["check", "tx", "band=III", "power=2kW"]).exits(1),
        &["violates variants"],
    );
    assert_has(&daemon.cli(&["check", "tx", "bnad=III"]).exits(2), &["did you mean `band`?"]);
    assert_has(&daemon.cli(&["status", "tv"]).exits(2), &["there is no kb `tv`"]);
    daemon.write("bad.csv", "band,power\nV,1kW\nV,\n");
    assert_has(
        &daemon.cli(&["add", "tx", "bad.csv"]).exits(1),
        &["`bad.csv` row 3, column `power`: the cell is empty"],
    );
    assert_eq!(daemon.rows("tx", ""), rows_of_text("III,1kW IV,2kW"));
    let elsewhere = |token: &str| {
        run(daemon
            .command()
            .args(["remove", "tx", "--url", &daemon.url])
            .env("REVISOR_TOKEN", token))
    };
    elsewhere("wrong").exits(2);
    elsewhere(&daemon.token).exits(0);
    assert_has(&setup().cli(&["status"]).exits(2), &["no daemon is running"]);
}

#[test]
fn the_configuration_takes_overrides_and_refuses_unknown_keys() {
    let check = |config: &str, variables: &[(&str, &str)]| {
        let setup = setup().config(config);
        run(setup
            .command()
            .args(["serve", "--check", "--config", "revisor.toml"])
            .envs(variables.iter().copied()))
    };
    check(
        "[limits]\nfile = '1 MiB'",
        &[
            ("REVISOR_LIMITS__KB__ROWS", "5"),
            ("REVISOR_ALLOWED_HOSTS", "a,b"),
            ("REVISOR_PORT", "tcp://x"),
        ],
    )
    .exits(0);
    assert_has(&check("[inbox]\nsetle = '1s'", &[]).exits(2), &["setle"]);
    assert_has(&check("", &[("REVISOR_LIMIT__KBS", "5")]).exits(2), &["limit"]);
    assert_has(&check("", &[("REVISOR_POLICY", "nighty")]).exits(2), &["`nighty`", "`nightly`"]);
}

#[test]
fn the_sample_configuration_shows_the_defaults() {
    let sample = revisor::config::Sources {
        config: Some(crate::repository("deploy/revisor.toml")),
        ..Default::default()
    };
    assert_eq!(sample.load().unwrap(), revisor::config::Config::default());
}

#[test]
fn systemd_is_told_when_the_daemon_is_ready_and_when_it_stops() {
    let mut setup = setup();
    let path = setup.root.path().join("notify");
    let socket = std::os::unix::net::UnixDatagram::bind(&path).unwrap();
    setup.wrapper = vec!["env".into(), format!("NOTIFY_SOCKET={}", path.display())];
    let mut daemon = setup.start();
    let mut message = [0; 64];
    let mut next = || socket.recv(&mut message).map(|length| message[..length].to_vec()).unwrap();
    assert_eq!(next(), b"READY=1\n");
    daemon.stop();
    assert_eq!(next(), b"STOPPING=1\n");
}

#[test]
fn the_api_description_refers_only_to_what_it_defines() {
    let api = setup().start().get("/openapi.json");
    let text = api.to_string();
    let mut names =
        text.split("#/components/schemas/").skip(1).filter_map(|rest| rest.split('"').next());
    assert_eq!(names.find(|name| api["components"]["schemas"][name].is_null()), None);
    assert_has(&setup().cli(&["completions", "bash"]).exits(0), &["strong-update", "--dry-run"]);
}

#[test]
fn a_command_waits_for_a_daemon_that_is_still_loading() {
    let mut daemon = with_table(setup(), &format!("a,b {},p", values(60_000)));
    daemon.stop();
    let mut starting = daemon.spawn();
    wait_for("the address", || daemon.data.join("address.json").exists());
    let checked = daemon.cli(&["check", "kb", "a=v7", "b=p"]);
    starting.kill().and_then(|()| starting.wait()).unwrap();
    assert_eq!(checked.exits(0), "legal\n");
}

#[test]
fn a_command_finds_the_daemon_without_its_address_file() {
    let daemon = setup().start();
    std::fs::remove_file(daemon.data.join("address.json")).unwrap();
    daemon.cli(&["status"]).exits(0);
}

#[test]
fn the_first_rejection_shows_in_the_metrics_whenever_they_are_first_scraped() {
    let daemon = setup().start();
    for source in ["inbox", "http", "cli"] {
        let series = format!(r#"revisor_rejected_total{{kb="",source="{source}"}}"#);
        assert_eq!(daemon.metric(&series), Some(0.0));
    }
    assert_eq!(daemon.metric("revisor_store_errors_total"), Some(0.0));
    let last = r#"revisor_last_rejection_timestamp_seconds{kb=""}"#;
    assert_eq!(daemon.metric(last), Some(0.0));
    daemon.send("POST", "new/examples", "a,b\nx,\n").refused(422);
    assert_eq!(daemon.metric(r#"revisor_rejected_total{kb="",source="http"}"#), Some(1.0));
    assert!(daemon.metric(last) > Some(1e9));
}

#[test]
fn the_help_of_each_command_starts_with_its_line_in_the_list() {
    let place = setup();
    let list = place.cli(&["--help"]).exits(0);
    let lines = list
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    for (command, about) in lines
        .filter_map(|line| line.trim().split_once(' '))
        .filter(|(command, _)| *command != "help")
    {
        assert_eq!(place.cli(&[command, "--help"]).exits(0).lines().next(), Some(about.trim()));
    }
}
