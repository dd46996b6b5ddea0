//! Nobody writes without the token, and nobody reads from afar without one.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use revisor_harness::{Daemon, Ran, run};

use crate::{assert_has, lines, setup, with_table};

fn status(daemon: &Daemon, method: &str, path: &str, headers: &[(&str, &str)]) -> u16 {
    daemon.try_send(method, path, headers, b"{}").unwrap().status
}

/// Every operation that the API describes, and whether it says that it needs the token.
fn operations(daemon: &Daemon) -> Vec<(String, String, bool)> {
    let api = daemon.get("/openapi.json");
    let of_path = |(path, item): (&String, &serde_json::Value)| {
        let methods =
            item.as_object().unwrap().iter().filter(|(method, _)| *method != "parameters");
        methods
            .map(|(method, about)| {
                (
                    method.to_uppercase(),
                    path.replace("{kb}", "kb").replace("{id}", "1"),
                    about["security"].as_array().is_some_and(|ways| ways.len() == 1),
                )
            })
            .collect::<Vec<_>>()
    };
    api["paths"].as_object().unwrap().iter().flat_map(of_path).collect()
}

#[test]
fn every_route_keeps_to_the_rights_that_it_describes() {
    for (listen, is_local) in [("127.0.0.1:0", true), ("0.0.0.0:0", false)] {
        let daemon = with_table(
            setup().config(&format!("listen = '{listen}'\nlog.level = 'trace'")),
            "a,b x,p",
        );
        let read_token =
            std::fs::read_to_string(daemon.data.join("read-token")).unwrap().trim().to_owned();
        let reader = format!("Bearer {read_token}");
        let nearly = format!("Bearer {}", &daemon.token[1..]);
        let operations = operations(&daemon);
        assert!(operations.len() > 35);
        for (method, path, writes) in operations {
            let is_health = ["/healthz", "/readyz"].contains(&path.as_str());
            assert!(
                writes
                    || method == "GET"
                    || ["check", "options", "explain", "complete", "variants", "provenance"]
                        .iter()
                        .any(|end| path.ends_with(end))
            );
            for headers in [&[][..], &[("authorization", "Bearer ")], &[("authorization", &nearly)]]
            {
                assert_eq!(
                    status(&daemon, &method, &path, headers) == 401,
                    writes || !is_local && !is_health,
                    "{method} {path}"
                );
            }
            assert_eq!(
                status(&daemon, &method, &path, &[("host", "rebound.example")]) == 401,
                !is_health,
                "{method} {path}"
            );
            assert_eq!(
                matches!(status(&daemon, &method, &path, &[("authorization", &reader)]), 401 | 403),
                writes,
                "{method} {path}"
            );
        }
        assert!(
            daemon.version("kb") == 1
                && !daemon.log().contains(&daemon.token[1..])
                && !daemon.log().contains(&read_token)
        );
    }
}

#[test]
fn only_loopback_names_and_allowed_hosts_read_without_a_token() {
    let daemon = setup().config("allowed_hosts = ['shop.test']").start();
    let hosts = [
        ("localhost:1", 200),
        ("[::1]:7717", 200),
        ("SHOP.test", 200),
        ("localhost.shop.test", 401),
        ("127.0.0.1.shop.test", 401),
    ];
    hosts.iter().for_each(|(host, expected)| {
        assert_eq!(status(&daemon, "GET", "/v1/kbs", &[("host", host)]), *expected, "{host}")
    });
}

#[test]
fn names_cannot_leave_their_folder() {
    let daemon = with_table(setup(), "a,b x,p");
    for name in [
        "..%2Fx",
        "%2E%2E",
        ".hidden",
        "_done",
        "a%2Fb",
        "a%5Cb",
        "a%00b",
        "a%0Ab",
        "a%22b",
        &"x".repeat(121),
    ] {
        daemon.send("POST", &format!("{name}/examples"), lines("a x")).refused(400);
        daemon
            .send("POST", &format!("kb/examples?force=true&table={name}"), lines("a x"))
            .refused(400);
    }
    daemon.post("kb/import?force", crate::samples::zip(&[("../../escaped.csv", b"a\nx")]));
    assert_eq!(daemon.get("KB")["tables"][0]["name"], "escaped");
    daemon.write("table.csv", lines("a x"));
    daemon.cli(&["add", "Škoda (R&D)", "table.csv", "--table", "it's"]).exits(0);
    assert_eq!(daemon.metric(r#"revisor_rules{kb="Škoda (R&D)",table="it's"}"#), Some(1.0));
}

#[test]
fn no_cell_or_name_runs_as_prolog() {
    let daemon = setup().start();
    let marker = daemon.root.path().join("ran");
    let goal = format!("open('{}', write, _)", marker.display());
    let texts = [
        format!("x']). :- initialization({goal}). %"),
        format!("y\\']). :- initialization({goal}). %"),
        format!("z\n:- initialization({goal}).\n"),
    ];
    daemon.post(
        "kb/examples",
        revisor_harness::csv(&texts, [texts.each_ref().map(|text| format!("value {text}"))]),
    );
    assert_eq!(daemon.cli(&["query", "kb", "legal(variants, [_, _, _])"]).exits(0), "true\n");
    assert!(!marker.exists());
}

#[test]
fn with_tls_the_cli_trusts_the_daemons_own_certificate_and_no_other() {
    let setup = setup().config("[tls]\ncert = 'cert.pem'\nkey = 'key.pem'");
    assert_has(
        &setup.cli(&["serve", "--check", "--config", "revisor.toml"]).exits(2),
        &["cannot read the certificate"],
    );
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()])
        .unwrap();
    setup.write("cert.pem", made.cert.pem());
    setup.write("key.pem", made.signing_key.serialize_pem());
    let daemon = setup.start();
    daemon.write("table.csv", lines("a x"));
    daemon.cli(&["add", "kb", "table.csv"]).exits(0);
    let from_afar = |more: &[&str]| {
        run(daemon.command().args(["status", "kb", "--url", &daemon.url]).args(more))
    };
    assert_has(&from_afar(&[]).exits(2), &["certificate"]);
    from_afar(&["--ca-cert", "cert.pem"]).exits(0);
}

/// A daemon that serves `chain`.
fn with_certificate(chain: &str, key: &KeyPair) -> Daemon {
    let setup = setup().config("[tls]\ncert = 'cert.pem'\nkey = 'key.pem'");
    setup.write("cert.pem", chain);
    setup.write("key.pem", key.serialize_pem());
    setup.start()
}

fn status_trusting(daemon: &Daemon, host: &str, certificate: &str) -> Ran {
    let url = daemon.url.replace("127.0.0.1", host);
    let file = daemon.write("trusted.pem", certificate);
    run(daemon.command().args(["status", "--url", &url, "--ca-cert"]).arg(file))
}

/// As `openssl req -x509` makes it: an authority, with no host name.
fn authority() -> CertificateParams {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "An authority");
    params
}

#[test]
fn a_self_signed_authority_without_a_host_name_can_be_the_daemons_certificate() {
    let key = KeyPair::generate().unwrap();
    let certificate = authority().self_signed(&key).unwrap().pem();
    let daemon = with_certificate(&certificate, &key);
    daemon.write("table.csv", format!("a,b\n{}", "x,p\n".repeat(300_000)));
    daemon.cli(&["add", "kb", "table.csv"]).exits(0);
    status_trusting(&daemon, "127.0.0.1", &certificate).exits(0);
    let other = authority().self_signed(&KeyPair::generate().unwrap()).unwrap().pem();
    assert_has(&status_trusting(&daemon, "127.0.0.1", &other).exits(2), &["certificate"]);
    // A renewal changes the file, and not what the daemon serves.
    daemon.write("cert.pem", other);
    daemon.cli(&["status"]).exits(0);
}

#[test]
fn an_issued_certificate_works_locally_and_from_afar_only_under_its_name() {
    let issuer = CertifiedIssuer::self_signed(authority(), KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new(["localhost".to_owned()]).unwrap();
    let certificate = params.signed_by(&key, &issuer).unwrap().pem();
    let daemon = with_certificate(&format!("{certificate}{}", issuer.pem()), &key);
    daemon.cli(&["status"]).exits(0);
    status_trusting(&daemon, "localhost", &issuer.pem()).exits(0);
    status_trusting(&daemon, "127.0.0.1", &certificate).exits(0);
    let by_address = status_trusting(&daemon, "127.0.0.1", &issuer.pem());
    assert_has(&by_address.exits(2), &["not valid for name"]);
}

#[test]
fn an_expired_certificate_works_only_locally() {
    let key = KeyPair::generate().unwrap();
    let mut params = authority();
    params.not_after = rcgen::date_time_ymd(2001, 1, 1);
    let certificate = params.self_signed(&key).unwrap().pem();
    let daemon = with_certificate(&certificate, &key);
    daemon.cli(&["status"]).exits(0);
    assert_has(&status_trusting(&daemon, "127.0.0.1", &certificate).exits(2), &["expired"]);
}

#[test]
fn a_local_command_refuses_another_certificate_than_was_announced() {
    let [real, other] = [(); 2].map(|()| {
        let key = KeyPair::generate().unwrap();
        with_certificate(&authority().self_signed(&key).unwrap().pem(), &key)
    });
    let address = std::fs::read_to_string(real.data.join("address.json")).unwrap();
    let elsewhere = setup();
    elsewhere.write("data/address.json", address.replace(&real.url, &other.url));
    assert_has(&elsewhere.cli(&["status"]).exits(2), &["certificate"]);
}
