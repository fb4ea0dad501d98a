//! Real processes in a temporary folder, and waiting for conditions.

use std::fs::File;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use nix::sys::signal::Signal;
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

/// Only a test that fails waits this long.
const DEADLINE: Duration = Duration::from_secs(120);

/// The current folder of a test's processes. Each command is a line of words, quoted as for a shell.
pub(crate) struct Sandbox(Arc<TempDir>);

/// A running `evoherd`, which is killed when this is dropped.
pub(crate) struct Process {
    child: Child,
    line: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    _folder: Arc<TempDir>,
}

/// What a process left.
#[derive(Debug)]
pub(crate) struct Output {
    /// The exit status, or minus the signal that killed it.
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    line: String,
}

/// A running `evoherd coordinator`.
pub(crate) struct Coordinator {
    pub(crate) process: Process,
    pub(crate) url: String,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(Arc::new(TempDir::new().unwrap()))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// The binary with these arguments, and none of the caller's settings.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_evoherd"));
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path()).stdin(Stdio::null());
        for (name, _) in std::env::vars_os() {
            if ["EVOHERD_", "OTEL_", "RUST_LOG"]
                .iter()
                .any(|p| name.to_string_lossy().starts_with(p))
            {
                command.env_remove(name);
            }
        }
        command
    }

    /// Starts a [`Sandbox::command`] that the test has added to.
    pub(crate) fn start(&self, command: &mut Command) -> Process {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let line = format!("{:?}", Vec::from_iter(command.get_args()));
        Process { child: command.spawn().unwrap(), line, stdout, stderr, _folder: self.0.clone() }
    }

    pub(crate) fn spawn(&self, line: &str) -> Process {
        self.start(&mut self.command(line))
    }

    pub(crate) fn run(&self, line: &str) -> Output {
        self.spawn(line).wait()
    }

    pub(crate) fn run_with_input(&self, line: &str, input: impl AsRef<[u8]>) -> Output {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(input.as_ref()).unwrap();
        self.start(self.command(line).stdin(file.reopen().unwrap())).wait()
    }

    /// Runs a command that must succeed with `--json`.
    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).expect(0).json()
    }

    /// A coordinator on a free port, which owns the folder `cluster`.
    pub(crate) fn coordinator(&self, flags: &str) -> Coordinator {
        self.coordinator_at("127.0.0.1:0", flags)
    }

    /// The same at a known address, as after a crash.
    pub(crate) fn coordinator_at(&self, url: &str, flags: &str) -> Coordinator {
        let address = url.rsplit('/').next().unwrap();
        let mut process =
            self.spawn(&format!("coordinator --data cluster --listen {address} {flags}"));
        process.wait_for_stderr("listening");
        let url = self.owner_url("cluster", &process);
        Coordinator { process, url }
    }

    /// Waits until `process` owns the folder, and gives its address.
    pub(crate) fn owner_url(&self, folder: &str, process: &Process) -> String {
        wait_for("the folder's owner", || {
            let file = File::open(self.path(folder).join("owner.json")).ok()?;
            let owner: Value = serde_json::from_reader(file).ok()?;
            (owner["process"] == process.id()).then(|| owner["url"].as_str().unwrap().to_owned())
        })
    }

    /// A worker that has connected.
    pub(crate) fn worker(&self, url: &str, flags: &str) -> Process {
        let mut worker = self.spawn(&format!("worker --coordinator {url} {flags}"));
        worker.wait_for_stderr("connected");
        worker
    }
}

impl Process {
    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn signal(&mut self, signal: Signal) {
        // Once it has been waited for, its id may be another's.
        assert!(self.is_running(), "{} has exited:\n{}", self.line, self.stderr());
        nix::sys::signal::kill(Pid::from_raw(self.id() as i32), signal).unwrap();
    }

    /// SIGKILL. It is gone when this returns.
    pub(crate) fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub(crate) fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// What it has printed so far.
    pub(crate) fn stdout(&self) -> String {
        read(self.stdout.path())
    }

    pub(crate) fn stderr(&self) -> String {
        read(self.stderr.path())
    }

    #[track_caller]
    pub(crate) fn wait_for_stderr(&mut self, text: &str) {
        let ended = poll(|| (self.stderr().contains(text) || !self.is_running()).then_some(()));
        let said = self.stderr();
        assert!(
            ended.is_some() && said.contains(text),
            "{} never said {text:?}:\n{said}",
            self.line
        );
    }

    #[track_caller]
    pub(crate) fn wait(&mut self) -> Output {
        let Some(status) = poll(|| self.child.try_wait().unwrap()) else {
            panic!("{} did not exit:\n{}", self.line, self.stderr());
        };
        let code = status.code().or(status.signal().map(|signal| -signal)).unwrap();
        Output { code, stdout: self.stdout(), stderr: self.stderr(), line: self.line.clone() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Output {
    #[track_caller]
    pub(crate) fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}\n{}", self.line, self.stderr, self.stdout);
        self
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{} did not say {text:?}:\n{}", self.line, self.stderr);
        self
    }

    /// Asserts that stdout holds `text`.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "{} did not print {text:?}:\n{}",
            self.line,
            self.stdout
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Each run's digest, from what `--json` prints.
#[track_caller]
pub(crate) fn digests(outcome: &Value) -> Vec<String> {
    let runs = outcome["runs"].as_array().unwrap();
    assert!(!runs.is_empty());
    runs.iter().map(|run| run["digest"].as_str().unwrap().to_owned()).collect()
}

/// Asks until there is an answer.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, ask: impl FnMut() -> Option<T>) -> T {
    let Some(answer) = poll(ask) else { panic!("gave up waiting for {what}") };
    answer
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// As [`wait_until`], without blocking a cluster on the same runtime.
pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < DEADLINE, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

fn poll<T>(mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    while started.elapsed() < DEADLINE {
        if let Some(answer) = ask() {
            return Some(answer);
        }
        std::thread::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(50)),
        );
    }
    None
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned()
}
