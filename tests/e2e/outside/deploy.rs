//! The files in `deploy`, as far as they can be checked without starting them.

use std::process::Command;

use revisor_harness::run;

use super::program;
use crate::{BINARY, assert_has, repository, setup};

#[test]
#[ignore = "needs systemd-analyze"]
fn the_unit_is_valid_and_hardened() {
    let unit = std::fs::read_to_string(repository("deploy/systemd/revisor.service")).unwrap();
    let setup = setup();
    let path = setup.write("revisor.service", unit.replace("/usr/local/bin/revisor", BINARY));
    assert_eq!(program("systemd-analyze", &["verify", path.to_str().unwrap()]).exits(0), "");
    program(
        "systemd-analyze",
        &["security", "--offline=true", "--threshold=25", path.to_str().unwrap()],
    )
    .exits(0);
}

#[test]
#[ignore = "needs kustomize"]
fn the_manifests_build() {
    for (folder, kind) in [("sidecar", "kind: ConfigMap"), ("statefulset", "kind: StatefulSet")] {
        let manifests =
            program("kustomize", &["build", &format!("deploy/kubernetes/{folder}")]).exits(0);
        assert_has(
            &manifests,
            &[
                kind,
                "readinessProbe",
                "livenessProbe",
                &format!("image: revisor:{}", env!("CARGO_PKG_VERSION")),
            ],
        );
        assert!(!manifests.contains("httpGet"), "such a probe fails once `[tls]` is set");
    }
}

#[test]
#[ignore = "needs docker-compose"]
fn the_compose_file_is_valid_and_has_no_password_of_its_own() {
    let config = |password: &str| {
        let mut command = Command::new("docker-compose");
        command.arg("-f").arg(repository("deploy/compose.yaml")).args(["config", "--services"]);
        run(command.env("GRAFANA_PASSWORD", password))
    };
    assert_has(&config("made up").exits(0), &["revisor", "prometheus", "grafana"]);
    assert_has(&config("").exits(1), &["GRAFANA_PASSWORD"]);
}
