//! What the daemon asks of the kernel, and how it takes the kernel's refusals.

use std::collections::HashMap;
use std::fs;
use std::io::Write;

use revisor_harness::{Setup, rows_of_text, wait_for};
use serde_json::json;

use super::program;
use crate::{assert_has, lines, setup, values, with_table};

fn wrapped(mut setup: Setup, command: &str) -> Setup {
    setup.wrapper = command.split(' ').map(str::to_owned).collect();
    setup
}

/// Each call in a trace as it returned, with its arguments.
fn calls(trace: &str) -> Vec<String> {
    let (mut begun, mut calls) = (HashMap::new(), Vec::new());
    for (thread, call) in trace.lines().filter_map(|line| line.split_once(' ')) {
        match call.trim().strip_suffix("<unfinished ...>") {
            // A reply counts from its start, and everything else from its end.
            Some(start) if !start.contains("HTTP/1.1") => _ = begun.insert(thread, start),
            _ => calls.push(format!("{}{}", begun.remove(thread).unwrap_or_default(), call.trim())),
        }
    }
    calls
}

#[test]
#[ignore = "needs strace"]
fn everything_that_a_change_needs_is_synced_before_its_reply() {
    let mut daemon = with_table(
        wrapped(
            setup(),
            "strace -f -y -qq -o trace -e trace=%file,pwrite64,write,writev,fsync,fdatasync",
        ),
        "a,b x,p",
    );
    daemon.post("kb/examples", lines(&format!("a,b {},q", values(30_000))));
    daemon.post("kb/strong-update", "");
    // Enough commits for sled to fill segments, and to be opened anew.
    (0..2100).for_each(|n| {
        _ = daemon.post(&format!("kb/examples?action={}", ["add", "withdraw"][n % 2]), "a,b\nx,r")
    });
    daemon.send("POST", "kb/examples?table=held", lines("a x")).is(202);
    daemon.kill();
    let store = daemon.data.join("store").display().to_string();
    let (mut unsynced, mut replies, mut writes) = (Vec::<String>::new(), 0, 0);
    for call in calls(&fs::read_to_string(daemon.root.path().join("trace")).unwrap()) {
        let (name, arguments) = call.split_once('(').unwrap_or_default();
        let file = arguments.split(['<', '>']).nth(1).unwrap_or_default();
        let path = arguments.rsplit('"').nth(1).unwrap_or_default();
        let is_needed = |path: &str| {
            (path.starts_with(&store) || store.starts_with(path) && path.len() > 5)
                && !path.ends_with("/commits")
        };
        match name {
            "fsync" | "fdatasync" if call.ends_with("= 0") => {
                unsynced.retain(|dirty| dirty != file)
            }
            "pwrite64" | "write" if is_needed(file) => {
                (_, writes) = (unsynced.push(file.to_owned()), writes + 1)
            }
            "mkdir" | "rename" | "renameat" | "renameat2" | "openat"
                if is_needed(path)
                    && (name != "openat" || call.contains("O_CREAT"))
                    && !call.contains("= -1") =>
            {
                unsynced.push(path.rsplit_once('/').unwrap().0.to_owned());
            }
            "writev" | "write" if call.contains("\"HTTP/1.1 20") => {
                assert!(unsynced.is_empty(), "reply {replies} left before {unsynced:?} was synced");
                replies += 1;
            }
            _ => {}
        }
    }
    assert!(
        replies > 2100
            && writes > replies
            && fs::read_dir(format!("{store}/blobs")).unwrap().count() == 0
    );
}

#[test]
#[ignore = "needs strace"]
fn a_kill_between_the_commit_of_a_file_and_its_move_does_not_apply_it_twice() {
    let mut daemon = with_table(setup(), "a,b x|y,p");
    daemon.stop();
    daemon.drop_file("kb/rows.csv", lines("a,b z,p"));
    let folder = daemon.inbox("kb").display().to_string();
    daemon.wrapper =
        ["strace", "-f", "-o", "/dev/null", "-P", &folder, "-e", "inject=/rename:signal=KILL"]
            .map(str::to_owned)
            .to_vec();
    daemon.spawn().wait().unwrap();
    daemon.wrapper.clear();
    // The file is out of sight while its row is withdrawn, so a second application would show.
    fs::rename(daemon.inbox("kb"), daemon.inbox("_away")).unwrap();
    daemon.restart();
    assert_eq!(daemon.post("kb/examples?action=withdraw", lines("a,b z,p"))["version"], 3);
    assert!(daemon.inbox("_away/rows.csv").exists());
    fs::rename(daemon.inbox("_away"), daemon.inbox("kb")).unwrap();
    wait_for("the move", || daemon.inbox("kb/_done/rows.csv").exists());
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p y,p"));
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_disk_refuses_changes_and_serves_on_until_there_is_room() {
    struct Mounted(String);
    impl Drop for Mounted {
        fn drop(&mut self) {
            program("umount", &["--lazy", &self.0]);
        }
    }
    // With no reserve, it is sled that meets the full disk.
    for reserve in ["8 MiB", "0"] {
        let setup = setup().config(&format!("limits.reserve = '{reserve}'"));
        fs::create_dir(&setup.data).unwrap();
        let disk = setup.data.display().to_string();
        program("mount", &["-t", "tmpfs", "-o", "size=32m", "tmpfs", &disk]).exits(0);
        let mut daemon = with_table(setup, "a,b x,p");
        let (_mounted, ballast) = (Mounted(disk), daemon.data.join("ballast"));
        daemon.post("kb/examples", lines("a,b y,p"));
        fs::write(&ballast, vec![0; 32 << 20]).unwrap_err();
        fs::File::options()
            .write(true)
            .open(&ballast)
            .and_then(|file| file.set_len(file.metadata()?.len() - 8192))
            .unwrap();
        let attempt = |n: u64| daemon.send("POST", "kb/examples", format!("a,b\nn{n},p"));
        let accepted = (0..1000).find(|n| attempt(*n).status != 200).unwrap();
        assert_has(&attempt(accepted).refused(503), &["the "]);
        assert_eq!(
            (
                &daemon.ask("kb/options", json!({}))["count"],
                daemon.metric("revisor_store_writable")
            ),
            (&json!((2 + accepted).to_string()), Some(0.0))
        );
        fs::remove_file(ballast).unwrap();
        assert_eq!(daemon.post("kb/examples", lines("a,b z,p"))["version"], 3 + accepted);
        daemon.restart();
        assert_eq!(
            (daemon.rows("kb", "").len() as u64, &daemon.get("/v1/verify")["damage"]),
            (3 + accepted, &json!([]))
        );
    }
}

#[test]
#[ignore = "needs root, to run the daemon as another user"]
fn the_open_file_of_another_user_is_not_read_even_without_a_lease() {
    let mut setup = wrapped(
        setup().config("[inbox]\nsettle = '300ms'\nrescan = '50ms'"),
        "setpriv --reuid=65534 --regid=65534 --clear-groups",
    );
    let binary = setup.root.path().join("revisor");
    program("cp", &[crate::BINARY, binary.to_str().unwrap()]).exits(0);
    fs::create_dir_all(setup.inbox("kb")).unwrap();
    program("chown", &["-R", "65534", setup.root.path().to_str().unwrap()]).exits(0);
    setup.binary = binary;
    let daemon = with_table(setup, "a,b x,p");
    let mut slow = fs::File::create(daemon.inbox("kb/slow.csv.part")).unwrap();
    slow.write_all(b"a,b\ny,hal").unwrap();
    fs::rename(daemon.inbox("kb/slow.csv.part"), daemon.inbox("kb/slow.csv")).unwrap();
    wait_for("a long wait", || daemon.metric("revisor_inbox_oldest_seconds") > Some(1.0));
    slow.write_all(b"f\n").unwrap();
    drop(slow);
    program("touch", &["-c", "-m", daemon.inbox("kb/slow.csv").to_str().unwrap()]).exits(0);
    daemon.get("kb?after=1");
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p y,half"));
}
