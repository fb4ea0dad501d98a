//! The command behind an evaluator's name, and what all slots of a worker know about it.

use std::io;
use std::process::Command;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::Fault;

const SECRETS: [&str; 2] = ["EVOHERD_TOKEN", "EVOHERD_TOKEN_FILE"];

pub(crate) struct Program {
    path: String,
    arguments: Vec<String>,
    /// Whether the program is started for each evaluation, instead of being kept running.
    pub(super) once: bool,
    answered: AtomicBool,
    hint: Once,
}

impl Program {
    pub(crate) fn parse(command: &str, once: bool) -> Result<Self, String> {
        let words = shlex::split(command).ok_or("its command has a quote that is not closed")?;
        match words.split_first() {
            Some((path, arguments)) => Ok(Self::new(path.clone(), arguments.to_vec(), once)),
            None => Err("its command is empty".to_owned()),
        }
    }

    /// The same command, for a worker on which it has not answered yet.
    pub(crate) fn for_new_worker(&self) -> Self {
        Self::new(self.path.clone(), self.arguments.clone(), self.once)
    }

    fn new(path: String, arguments: Vec<String>, once: bool) -> Self {
        Self { path, arguments, once, answered: AtomicBool::new(false), hint: Once::new() }
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).env("PYTHONUNBUFFERED", "1");
        for secret in SECRETS {
            command.env_remove(secret);
        }
        command
    }

    pub(super) fn note_answer(&self) {
        self.answered.store(true, Ordering::Relaxed);
    }

    /// The fault of a child that exited after it had begun to read its request.
    pub(super) fn exit_fault(&self, message: String) -> Fault {
        if self.answered.load(Ordering::Relaxed) {
            Fault::Failed(message)
        } else {
            Fault::NeverAnswered(message)
        }
    }

    /// The fault of a child that could not start, or exited without reading its request.
    pub(super) fn machine_fault(&self, message: String) -> Fault {
        Fault::Machine { message, never_answered: !self.answered.load(Ordering::Relaxed) }
    }

    pub(super) fn start_fault(&self, error: &io::Error) -> Fault {
        let advice = match error.kind() {
            io::ErrorKind::NotFound if self.path.contains(['=', '~', '$']) => {
                "; no shell reads the command, so put it in sh -c '…' if it needs one"
            }
            io::ErrorKind::NotFound if !self.path.contains('/') => {
                "; it is looked for on the worker's PATH, so a file in the worker's folder needs ./"
            }
            io::ErrorKind::PermissionDenied => {
                "; make it executable, or name its interpreter first"
            }
            _ => "",
        };
        self.machine_fault(format!("cannot start {:?}: {error}{advice}", self.path))
    }

    /// A script that forgets to flush looks like a slow one until its time-out, minutes later.
    pub(super) fn hint_at_silence(&self, waited: Duration, last_lines: &str) {
        if !self.answered.load(Ordering::Relaxed) {
            self.hint.call_once(|| {
                tracing::warn!(
                    program = self.path,
                    last_lines,
                    "no answer from the evaluator in its first {} s; unless it is that slow, check \
                     that it reads one line, prints a line such as {{\"fitness\": 1.5}} and flushes",
                    waited.as_secs()
                );
            });
        }
    }
}
