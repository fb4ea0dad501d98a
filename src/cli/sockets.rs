//! Room for many connections and evaluators.

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Evaluators inherit the limit, and some programs close every possible file when they start.
const FILES: u64 = 65_536;

/// A worker takes a socket and a slot four pipes, and a process usually starts with room for 1,024.
pub(super) fn allow_many() {
    let files = Resource::RLIMIT_NOFILE;
    let raise = |(now, most): (u64, u64)| setrlimit(files, now.max(most.min(FILES)), most);
    if let Err(error) = getrlimit(files).and_then(raise) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}
