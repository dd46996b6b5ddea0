//! Runs the sessions that the manual shows: each `$` line of a `console` block, in the order of the
//! page. What the page shows below a command must be in its output, where `…` stands for anything.

use std::process::Command;

use revisor_harness::run;

use crate::{BINARY, repository, setup};

fn sessions(page: &str) -> Vec<(&str, Vec<&str>)> {
    let blocks = page.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    let mut commands: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in blocks.flat_map(str::lines) {
        match line.strip_prefix("$ ") {
            Some(command) => commands.push((command, Vec::new())),
            None => commands.last_mut().unwrap().1.extend(line.split('…').map(str::trim)),
        }
    }
    commands
}

#[test]
#[ignore = "needs curl, Python and SWI-Prolog"]
fn every_session_in_the_manual_runs_as_shown() {
    let pages = std::fs::read_dir(repository("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([repository("README.md")]);
    let mut count = 0;
    for path in pages.filter(|path| path.extension() == Some("md".as_ref())) {
        let page = std::fs::read_to_string(&path).unwrap();
        let mut setup = setup().config("[policies]\ntransmitters = 'manual'");
        setup.data = setup.root.path().join("revisor-data");
        std::os::unix::fs::symlink(repository("docs"), setup.root.path().join("docs")).unwrap();
        let daemon = setup.start();
        let sessions = sessions(&page);
        if !sessions
            .first()
            .is_some_and(|(command, _)| command.starts_with("revisor import transmitters"))
        {
            daemon.cli(&["import", "transmitters", "docs/examples/transmitters"]).exits(0);
        }
        let search_path = format!(
            "{}:{}",
            std::path::Path::new(BINARY).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        for (command, shown) in sessions {
            let mut shell = Command::new("sh");
            shell
                .args(["-c", &command.replace("http://127.0.0.1:7717", &daemon.url)])
                .env("PATH", &search_path)
                .env("no_proxy", "127.0.0.1");
            let ran = run(shell.current_dir(daemon.root.path()));
            let output = ran.out + &ran.err;
            let mut from = 0;
            assert!(ran.code < 2, "{}: {command}: {output}", path.display());
            for part in shown {
                from += output[from..].find(part).unwrap_or_else(|| {
                    panic!("{}: {command}: no {part:?} in:\n{output}", path.display())
                });
            }
            count += 1;
        }
    }
    assert!(count > 20);
}
