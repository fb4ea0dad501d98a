//! Room for many connections.

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Each worker takes a socket, and a process usually starts with room for 1,024.
pub(super) fn allow_many() {
    let files = Resource::RLIMIT_NOFILE;
    if let Err(error) = getrlimit(files).and_then(|(_, most)| setrlimit(files, most, most)) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}
