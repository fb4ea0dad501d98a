//! The scratch folder, and the small process that cleans up even after a worker that was killed.
//!
//! The guard holds a pipe from the worker, which the system closes however the worker ends.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// How long the worker waits for a guard to clean up. One that takes longer goes on by itself.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Guard {
    process: Option<Child>,
    scratch: Option<TempDir>,
}

impl Guard {
    /// Makes the scratch folder and starts the guard, unless they exist, and gives the folder.
    pub(super) fn ensure_running(&mut self) -> io::Result<&Path> {
        let because =
            |what: &'static str| move |error| io::Error::other(format!("{what}: {error}"));
        let scratch = match &mut self.scratch {
            Some(scratch) => scratch,
            none => none.insert(new_folder().map_err(because("no scratch folder"))?),
        };
        // The program, or whatever tidies the temporary folder, may have removed it.
        std::fs::create_dir_all(scratch.path()).map_err(because("no scratch folder"))?;
        if !self.process.as_mut().is_some_and(|guard| matches!(guard.try_wait(), Ok(None))) {
            let mut guard = Command::new("/bin/sh");
            guard.args(["-c", include_str!("guard.sh"), "evoherd-guard"]).arg(scratch.path());
            guard.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
            guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            let started = guard.process_group(0).spawn();
            self.process = Some(started.map_err(because("no /bin/sh to guard it"))?);
        }
        Ok(scratch.path())
    }

    /// Tells the guard the child's process group, or that there is no child.
    pub(super) fn watch(&mut self, group: Option<u32>) {
        self.tell(&group.map_or("\n".to_owned(), |group| format!("{group}\n")));
    }

    /// Kills every process that the slot's children have started. The folder stays.
    pub(super) fn kill_descendants(&mut self) {
        self.tell("keep\n");
        if self.process.is_some() {
            self.dismiss();
            // The next child reports it if no other guard can start.
            let _ = self.ensure_running();
        }
    }

    fn tell(&mut self, line: &str) {
        // A guard that someone has killed is replaced with the next child.
        if let Some(pipe) = self.process.as_mut().and_then(|guard| guard.stdin.as_mut()) {
            let _ = pipe.write_all(line.as_bytes());
        }
    }

    fn dismiss(&mut self) {
        let Some(mut guard) = self.process.take() else { return };
        drop(guard.stdin.take());
        let deadline = Instant::now() + CLEANUP_TIMEOUT;
        while matches!(guard.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.dismiss();
    }
}

fn new_folder() -> io::Result<TempDir> {
    let private = std::fs::Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("evoherd-slot-").rand_bytes(12).permissions(private).tempdir()
}
