//! What the daemon asks of the kernel, and how it takes the kernel's refusals.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use revisor_harness::{Daemon, Setup, rows_of_text, wait_for};
use rustix::process::Signal;
use serde_json::json;

use super::program;
use crate::inbox::{
    append_rows, assert_appended_rows_make_one_version, assert_config_map_applies_in_order,
    write_config_map,
};
use crate::migration::{FORMAT_2, assert_has_long_history, long_history, marker, of_format_1};
use crate::store::{assert_furnished, assert_serves_read_only, furnished};
use crate::{assert_has, lines, repository, setup, values, with_table};

fn wrapped(mut setup: Setup, command: &str) -> Setup {
    setup.wrapper = command.split(' ').map(str::to_owned).collect();
    setup
}

/// Runs the daemon in new namespaces, after a shell script has prepared them.
fn unshared(mut setup: Setup, namespaces: &str, script: &str) -> Setup {
    let script = format!("{script} && exec \"$0\" \"$@\"");
    setup.wrapper = ["unshare", namespaces, "sh", "-c", &script].map(str::to_owned).to_vec();
    setup
}

/// Runs the daemon as the user and group 65534, with the unit's umask.
fn unprivileged(setup: Setup) -> Setup {
    let mut setup = wrapped(setup, "setpriv --reuid=65534 --regid=65534 --clear-groups sh -c");
    setup.wrapper.push(r#"umask 007 && exec "$0" "$@""#.into());
    let binary = setup.root.path().join("revisor");
    program("cp", &[crate::BINARY, binary.to_str().unwrap()]).exits(0);
    program("chown", &["-R", "65534:65534", setup.root.path().to_str().unwrap()]).exits(0);
    setup.binary = binary;
    setup
}

struct Mounted(String);

impl Mounted {
    fn small_disk(folder: &Path) -> Self {
        fs::create_dir_all(folder).unwrap();
        let folder = folder.display().to_string();
        program("mount", &["-t", "tmpfs", "-o", "size=32m", "tmpfs", &folder]).exits(0);
        Self(folder)
    }

    /// `mode` is `ro` or `rw`.
    fn remount(&self, mode: &str) {
        program("mount", &["-o", &format!("remount,{mode}"), &self.0]).exits(0);
    }

    /// Takes every free byte, in the file `ballast`.
    fn fill(&self) {
        let path = Path::new(&self.0).join("ballast");
        let mut ballast = fs::File::options().create(true).append(true).open(path).unwrap();
        ballast.write_all(&vec![0; 32 << 20]).unwrap_err();
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        program("umount", &["--lazy", &self.0]);
    }
}

/// Each call in a trace as it returned, with its arguments.
fn calls(trace: &str) -> Vec<String> {
    let mut begun = HashMap::new();
    let mut calls = Vec::new();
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
    let mut unsynced = Vec::<String>::new();
    let mut replies = 0;
    let mut writes = 0;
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
    // With no reserve, it is sled that meets the full disk.
    for reserve in ["8 MiB", "0"] {
        let setup = setup().config(&format!("limits.reserve = '{reserve}'"));
        let disk = Mounted::small_disk(&setup.data);
        let mut daemon = with_table(setup, "a,b x,p");
        let _mounted = disk;
        let ballast = daemon.data.join("ballast");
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
    let setup = setup().config("[inbox]\nsettle = '300ms'\nrescan = '50ms'");
    fs::create_dir_all(setup.inbox("kb")).unwrap();
    let daemon = with_table(unprivileged(setup), "a,b x,p");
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

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_start_on_a_full_disk_serves_and_takes_changes_once_there_is_room() {
    for end in [Daemon::stop, Daemon::kill] {
        let setup = wrapped(setup(), "env TMPDIR=/dev/null");
        let disk = Mounted::small_disk(&setup.data);
        let mut daemon = furnished(setup);
        let epoch = daemon.get("kb")["epoch"].take();
        disk.fill();
        for _ in 0..2 {
            end(&mut daemon);
            _ = fs::remove_file(daemon.data.join("address.json"));
            disk.fill();
            daemon.cli(&["backup", "offline.jsonl"]).exits(0);
            daemon.cli(&["verify"]).exits(0);
            daemon.restart();
            assert!(!daemon.data.join("address.json").exists());
            assert_serves_read_only(&daemon);
        }
        fs::remove_file(daemon.data.join("ballast")).unwrap();
        wait_for("the recovery", || daemon.metric("revisor_store_writable") == Some(1.0));
        wait_for("the address", || daemon.data.join("address.json").exists());
        assert_furnished(&daemon);
        daemon.restart();
        assert_eq!(daemon.version("kb"), 6);
        assert_eq!(daemon.get("kb")["epoch"], epoch);
    }
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_start_on_a_read_only_disk_serves_and_takes_changes_once_it_can_be_written() {
    let setup = setup();
    let disk = Mounted::small_disk(&setup.data);
    let mut daemon = furnished(setup);
    daemon.stop();
    disk.remount("ro");
    daemon.cli(&["backup", "offline.jsonl"]).exits(0);
    daemon.restart();
    assert_serves_read_only(&daemon);
    disk.remount("rw");
    assert_furnished(&daemon);
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_store_of_format_1_serves_on_a_full_or_read_only_disk_and_is_migrated_afterwards() {
    for is_full in [true, false] {
        let setup = setup();
        let disk = Mounted::small_disk(&setup.data);
        let setup = of_format_1(setup);
        setup.write("data/token", "a token that writes");
        setup.write("data/read-token", "a token that only reads");
        if is_full {
            disk.fill()
        } else {
            disk.remount("ro")
        }
        setup.cli(&["backup", "offline.jsonl"]).exits(0);
        let daemon = setup.start();
        assert_serves_read_only(&daemon);
        assert_eq!(marker(&daemon), "revisor store 1\n");
        if is_full {
            fs::remove_file(daemon.data.join("ballast")).unwrap()
        } else {
            disk.remount("rw")
        }
        wait_for("the migration", || marker(&daemon) == FORMAT_2);
        assert_furnished(&daemon);
    }
}

#[test]
#[ignore = "needs strace"]
fn a_migration_survives_a_kill_before_each_sync_and_rename() {
    for call in ["fsync", "fdatasync", "/rename"] {
        for count in 1.. {
            let mut setup = wrapped(
                long_history(),
                &format!("strace -f -o /dev/null -e inject={call}:signal=KILL:when={count}"),
            );
            // The port is taken, so a start that outlives the migration ends by itself.
            let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            let config = fs::read_to_string(setup.root.path().join("revisor.toml")).unwrap();
            setup.write(
                "revisor.toml",
                config.replace("127.0.0.1:0", &taken.local_addr().unwrap().to_string()),
            );
            if setup.spawn().wait().unwrap().code() == Some(2) {
                assert!(count > 2, "{call} was never met");
                break;
            }
            setup.write("revisor.toml", config);
            setup.wrapper.clear();
            let daemon = setup.start();
            assert_eq!(marker(&daemon), FORMAT_2);
            assert_has_long_history(&daemon);
        }
    }
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn nothing_acknowledged_is_lost_while_another_program_takes_what_is_freed() {
    let setup = setup().config("limits.reserve = '0'");
    let disk = Mounted::small_disk(&setup.data);
    let mut daemon = with_table(setup, "a,b x,p");
    let mut acknowledged = rows_of_text("x,p");
    let ballast = daemon.data.join("ballast");
    for round in 0..20 {
        daemon.kill();
        disk.fill();
        std::thread::scope(|scope| {
            let changes = scope.spawn(|| {
                daemon.restart();
                for n in 0..20 {
                    let row = format!("r{round}n{n},p");
                    if daemon.send("POST", "kb/examples", format!("a,b\n{row}")).status == 200 {
                        acknowledged.extend(rows_of_text(&row));
                    }
                    daemon.get("kb/versions");
                }
            });
            while !changes.is_finished() {
                let file = fs::File::options().write(true).open(&ballast).unwrap();
                file.set_len(file.metadata().unwrap().len() - (3 << 20)).unwrap();
                disk.fill();
            }
        });
        assert!(daemon.rows("kb", "").is_superset(&acknowledged));
    }
    fs::remove_file(ballast).unwrap();
    daemon.restart();
    assert!(daemon.rows("kb", "").is_superset(&acknowledged));
    daemon.cli(&["verify"]).exits(0);
}

#[test]
#[ignore = "needs user namespaces, which have their own limits on inotify"]
fn a_lost_watch_is_reported_and_renewed_and_a_growing_file_makes_one_version() {
    // No watcher, no watch, and a watch for the inbox alone.
    for (limit, most) in [("instances", 0), ("watches", 0), ("watches", 1)] {
        let limit = format!("/proc/sys/user/max_inotify_{limit}");
        let setup = setup().config("[inbox]\nsettle = '1s'\nrescan = '50ms'");
        let setup = unshared(setup, "-Ur", &format!("echo {most} > {limit}"));
        let daemon = with_table(setup, "a,b x,p");
        fs::create_dir(daemon.inbox("kb")).unwrap();
        append_rows(&daemon.inbox("kb/rows.csv"));
        assert_appended_rows_make_one_version(&daemon);
        assert_eq!(daemon.metric("revisor_inbox_watched"), Some(0.0));
        assert_eq!(daemon.log().matches("cannot watch all of the inbox").count(), 1);
        let raise = format!("echo 100 > {limit}");
        program("nsenter", &["-U", "-t", &daemon.pid().to_string(), "sh", "-c", &raise]).exits(0);
        wait_for("the watch", || daemon.metric("revisor_inbox_watched") == Some(1.0));
    }
}

#[test]
#[ignore = "fills the kernel's queue of events, whose length is the machine's"]
fn a_file_that_grows_while_events_overflow_makes_one_version() {
    let daemon = with_table(setup().config("[inbox]\nrescan = '50ms'"), "a,b x,p");
    daemon.drop_file("kb/known.csv", lines("a,b x,p"));
    wait_for("the watch of the folder", || daemon.inbox("kb/_done/known.csv").exists());
    let queue = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    daemon.signal(Signal::STOP);
    for _ in 0..queue.trim().parse().unwrap() {
        fs::write(daemon.inbox("kb/.noise"), "").unwrap();
    }
    let path = daemon.inbox("kb/rows.csv");
    std::thread::scope(|scope| {
        scope.spawn(|| append_rows(&path));
        wait_for("the first rows", || path.metadata().is_ok_and(|file| file.len() > 10));
        daemon.signal(Signal::CONT);
    });
    assert_appended_rows_make_one_version(&daemon);
    assert_has(&daemon.log(), &["overflowed"]);
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn files_on_a_read_only_mount_apply_the_schema_first_and_the_rest_by_action() {
    let mut daemon = with_table(setup(), "a,b x|y,p");
    daemon.stop();
    let disk = Mounted::small_disk(&daemon.inbox("kb"));
    write_config_map(&daemon.inbox("kb"));
    disk.remount("ro");
    daemon.restart();
    assert_config_map_applies_in_order(&daemon);
}

#[test]
#[ignore = "needs root, to act as two other users"]
fn the_folder_of_a_group_member_is_read_once_and_an_unreadable_one_is_reported() {
    let unit = fs::read_to_string(repository("deploy/systemd/revisor.service")).unwrap();
    let mode = unit.lines().find_map(|line| line.strip_prefix("StateDirectoryMode=")).unwrap();
    let setup = setup().config("[inbox]\nsettle = '100ms'\nrescan = '50ms'");
    fs::create_dir(&setup.data).unwrap();
    let setup = unprivileged(setup);
    fs::set_permissions(setup.root.path(), PermissionsExt::from_mode(0o755)).unwrap();
    program("chmod", &[mode, setup.data.to_str().unwrap()]).exits(0);
    let mut daemon = with_table(setup, "a,b x|y,p");
    let inbox = daemon.inbox("").display().to_string();
    let as_member = |script: &str| {
        let script = format!("umask 027 && cd {inbox} && {script}");
        let words = ["--reuid=65533", "--regid=65533", "--groups=65534", "sh", "-c", &script];
        program("setpriv", &words).exits(0);
    };
    let unreadable = |daemon: &Daemon| daemon.metric("revisor_inbox_unreadable_folders");
    as_member(r"mkdir -p kb/variants && printf 'a,b\nz,p\n' > kb/variants/rows.csv");
    daemon.get("kb?after=1");
    assert_eq!(daemon.post("kb/examples?action=withdraw", lines("a,b z,p"))["version"], 3);
    for folder in ["kb", "kb/variants"] {
        as_member(&format!("chmod g-rx {folder}"));
        wait_for("the report", || unreadable(&daemon) == Some(1.0));
        as_member(&format!("chmod g+rx {folder}"));
        wait_for("its end", || unreadable(&daemon) == Some(0.0));
    }
    as_member(r"chmod g-r kb/variants/rows.csv && printf 'a,b\nnext,p\n' > kb/next.csv");
    daemon.get("kb?after=3");
    as_member("chmod g+r kb/variants/rows.csv");
    daemon.restart();
    as_member(r"printf 'a,b\nlast,p\n' > kb/last.csv");
    daemon.get("kb?after=4");
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p y,p next,p last,p"));
}

/// The files in which a version of cgroups tells of its limit and its use.
struct MockCgroup {
    membership: &'static str,
    system: &'static str,
    limit: &'static str,
    used: &'static str,
}

const CGROUPS: [MockCgroup; 2] = [
    MockCgroup {
        membership: "0::/pods/pod/revisor",
        system: "cgroup2 cgroup2 rw",
        limit: "memory.max",
        used: "anon",
    },
    MockCgroup {
        membership: "5:cpu:/other\n4:memory:/pods/pod/revisor",
        system: "cgroup cgroup rw,memory",
        limit: "memory.limit_in_bytes",
        used: "total_rss",
    },
];

impl MockCgroup {
    /// A daemon with one row, which finds a limit of 128 MiB on the cgroup above its own.
    fn start(&self) -> Daemon {
        let setup = setup();
        let mount_point = setup.root.path().join("cgroup");
        let mount = format!("1 0 0:1 /pods {} rw - {}", mount_point.display(), self.system);
        setup.write("mountinfo", mount);
        setup.write("membership", self.membership);
        setup.write(&format!("cgroup/pod/{}", self.limit), (128 << 20).to_string());
        self.set_used(&setup, 20 << 20);
        let script = "mount -n --bind membership /proc/$$/cgroup \
            && mount -n --bind mountinfo /proc/$$/mountinfo";
        with_table(unshared(setup, "-m", script), "a,b x,p")
    }

    /// Caches take all the rest.
    fn set_used(&self, setup: &Setup, bytes: u64) {
        let cached = (128 << 20) - bytes;
        let stat = format!("file {cached}\ntotal_cache {cached}\n{} {bytes}\n", self.used);
        setup.write("cgroup/pod/memory.stat", stat);
    }
}

#[test]
#[ignore = "needs root, to mount the files of a mock cgroup"]
fn a_check_that_needs_more_than_its_cgroup_has_left_costs_one_strong_update() {
    let mut rng = fastrand::Rng::with_seed(1);
    let rows: String = (0..40_000)
        .map(|_| format!("\n{}", [(); 4].map(|()| rng.u32(..300).to_string()).join(",")))
        .collect();
    for cgroup in CGROUPS {
        let daemon = cgroup.start();
        daemon.post("large/examples", lines("a,b,c,d 0,0,0,0"));
        daemon.post("large/examples", format!("a,b,c,d{rows}"));
        let failure = daemon.send("POST", "large/strong-update", "").text;
        assert_has(&failure, &["the cgroup left it 76.0 MiB"]);
        assert_eq!(daemon.version("large"), 2);
        daemon.post("kb/examples", lines("a,b y,p"));
        daemon.post("kb/strong-update", "");
    }
}

#[test]
#[ignore = "needs root, to mount the files of a mock cgroup"]
fn a_check_is_stopped_when_its_cgroup_fills_up_beside_it() {
    for cgroup in CGROUPS {
        let daemon = cgroup.start();
        let child = crate::faults::frozen_child(&daemon, "y,p");
        assert_eq!(fs::read_to_string(format!("/proc/{child}/oom_score_adj")).unwrap(), "1000\n");
        cgroup.set_used(&daemon, 120 << 20);
        wait_for("the failure", || daemon.get("kb")["failure"]["in_a_row"] == 1);
        assert_has(&daemon.get("kb")["failure"].to_string(), &["before memory ran out"]);
        cgroup.set_used(&daemon, 20 << 20);
        daemon.post("kb/strong-update", "");
    }
}
