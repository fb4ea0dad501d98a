//! Room for many connections and evaluators.

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// The limit on open files that is asked for. It is no higher because evaluators inherit it, and
/// some programs close every possible file when they start.
const OPEN_FILES: u64 = 65_536;

/// Raises the limit on open files, usually 1,024: a worker takes a socket, and a slot four pipes.
pub(super) fn allow_many() {
    let files = Resource::RLIMIT_NOFILE;
    let raise = |(now, most): (u64, u64)| setrlimit(files, now.max(most.min(OPEN_FILES)), most);
    if let Err(error) = getrlimit(files).and_then(raise) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}
