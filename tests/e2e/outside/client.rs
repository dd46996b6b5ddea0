//! A client that is generated from `/openapi.json` can use every route.

use std::process::Command;

use revisor_harness::run;

use crate::{assert_has, repository, setup};

#[test]
#[ignore = "needs openapi-python-client"]
fn a_generated_client_calls_every_route() {
    // On this address, reads need the token too.
    let daemon = setup().config("listen = '0.0.0.0:0'").start();
    daemon.write("api.json", daemon.get("/openapi.json").to_string());
    let python = |words: &[&str]| {
        let mut command = Command::new("python3");
        command.args(words).current_dir(daemon.root.path());
        run(command.env("PYTHONPATH", "client").env("no_proxy", "127.0.0.1")).exits(0)
    };
    let generate =
        ["generate", "--path", "api.json", "--output-path", "client", "--fail-on-warning"];
    python(&[&["-m", "openapi_python_client"], &generate[..]].concat());
    let script = repository("tests/e2e/outside/client.py");
    let said = python(&[&script.to_string_lossy(), &daemon.url, &daemon.token]);
    assert_has(&said, &["every route works"]);
}
