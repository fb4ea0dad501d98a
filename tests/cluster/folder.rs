//! A data folder in odd circumstances: locked, read-only, oddly named, or copied while in use.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rusqlite::Connection;

use crate::fixture::custom_store;
use crate::stage::{STUDY, Stage};
use crate::support::{Sandbox, Signal, digests, wait_until};

const SHORT: &str = "run onemax --set stop.generations=2";

fn set_mode(sandbox: &Sandbox, name: &str, mode: u32) {
    std::fs::set_permissions(sandbox.path(name), Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_store_that_another_program_has_locked_is_not_called_damaged() {
    let sandbox = Sandbox::new();
    sandbox.json(SHORT);
    let other = Connection::open(sandbox.path("evoherd-data/evoherd.db")).unwrap();
    other.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").unwrap();
    for mut process in ["list", SHORT].map(|command| sandbox.spawn(command)) {
        let output = process.wait().expect(2).says("is locked by another program");
        assert!(!output.stderr.contains("damaged"), "{}", output.stderr);
    }
    drop(other);
    sandbox.json("status 1");
}

#[test]
fn a_read_only_folder_can_be_read_with_or_without_a_log() {
    let sandbox = custom_store();
    sandbox.json(&format!("{SHORT} --data 'closed ?%'"));
    // Root may write anywhere, so it runs a copy of the program as another user.
    let is_root = sandbox.path("").metadata().unwrap().uid() == 0;
    let copy = [env!("CARGO_BIN_EXE_evoherd").into(), sandbox.path("evoherd")];
    assert!(Command::new("cp").args(copy).status().unwrap().success());
    set_mode(&sandbox, "", 0o755);
    for (folder, id) in [("closed ?%", "1"), ("cluster", "10")] {
        let run = |words: &[&str]| {
            let mut command = Command::new(sandbox.path("evoherd"));
            command.args(words).args(["--json", "--data", folder]).env_clear();
            if is_root {
                command.uid(65534).gid(65534);
            }
            sandbox.start(command.current_dir(sandbox.path(""))).wait()
        };
        set_mode(&sandbox, folder, 0o555);
        let (list, status) = (run(&["list"]), run(&["status", id]));
        set_mode(&sandbox, folder, 0o755);
        assert_eq!(list.expect(0).json(), sandbox.json(&format!("list --data '{folder}'")));
        assert_eq!(
            status.expect(0).json(),
            sandbox.json(&format!("status {id} --data '{folder}'"))
        );
    }
}

#[test]
fn a_folder_keeps_its_one_owner_when_owner_json_is_deleted() {
    let mut stage = Stage::new();
    let second = "coordinator --data cluster --listen 127.0.0.1:0";
    // While it is stopped, it cannot write its record again.
    stage.coordinator.process.signal(Signal::SIGSTOP);
    std::fs::remove_file(stage.sandbox.path("cluster/owner.json")).unwrap();
    stage.sandbox.run(second).expect(2).says("is in use");
    stage.coordinator.process.signal(Signal::SIGCONT);
    let url = stage.sandbox.owner_url("cluster", &stage.coordinator.process);
    stage.sandbox.run(second).expect(2).says(&url);
    stage.submit("onemax");
    assert_eq!(stage.sandbox.json("pause 1 --data cluster")["state"], "paused");
}

#[test]
fn a_folder_whose_name_looks_like_a_uri_is_a_folder() {
    let sandbox = Sandbox::new();
    for folder in ["file:x", "file:y?mode=memory"] {
        let outcome = sandbox.json(&format!("{SHORT} --data {folder}"));
        assert_eq!(sandbox.json(&format!("status 1 --data {folder}"))["runs"], outcome["runs"]);
        assert!(sandbox.path(folder).join("evoherd.db").exists());
    }
}

#[test]
fn the_manuals_backup_of_a_busy_store_goes_on_to_the_same_end() {
    let stage = Stage::new();
    let id = stage.submit(&format!("{STUDY} --set problem.delay_ms=1"));
    let _worker = stage.worker("--slots 1");
    wait_until("some is saved", || stage.json("status 1")["runs"][0]["generations"] != 0);
    std::fs::create_dir(stage.sandbox.path("backup")).unwrap();
    let copy = stage.sandbox.path("backup/evoherd.db");
    let store = Connection::open(stage.sandbox.path("cluster/evoherd.db")).unwrap();
    store.execute("VACUUM INTO ?", [copy.to_str()]).unwrap();
    let _more = stage.worker("--slots 32");
    let resumed = stage.sandbox.json("resume 1 --data backup --slots 32");
    assert_eq!(digests(&resumed), digests(&stage.json(&format!("wait {id}"))));
}

#[test]
fn a_token_keeps_the_store_from_other_users_unless_a_group_was_given_it() {
    let sandbox = Sandbox::new();
    sandbox.write("token", "secret");
    let modes = |flags| {
        let _coordinator = sandbox.coordinator(flags);
        ["", "-wal", "-shm"].map(|end| {
            sandbox.path(&format!("cluster/evoherd.db{end}")).metadata().unwrap().mode() & 0o777
        })
    };
    assert_eq!(modes("--token-file token"), [0o600; 3]);
    for (given, flags, left) in [
        (0o644, "", 0o644),
        (0o644, "--token-file token", 0o600),
        (0o640, "--token-file token", 0o640),
    ] {
        for end in ["", "-wal", "-shm"] {
            set_mode(&sandbox, &format!("cluster/evoherd.db{end}"), given);
        }
        assert_eq!(modes(flags), [left; 3]);
    }
}
