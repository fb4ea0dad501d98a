//! A file of no content that is given up when the disk is full. SQLite needs a little room even to
//! open a store or to delete from it.

use std::io;
use std::path::Path;

use rusqlite::ErrorCode;

use super::StoreError;

const FILE: &str = "reserve";
const BYTES: usize = 2 << 20;

/// Takes the room, if there is so much.
pub(super) fn keep(folder: &Path) {
    let file = folder.join(FILE);
    if !file.exists() && fill(&file).is_err() {
        let _ = std::fs::remove_file(file);
    }
}

/// Writing the bytes would take a good part of a command's start.
#[cfg(target_os = "linux")]
fn fill(file: &Path) -> io::Result<()> {
    Ok(nix::fcntl::posix_fallocate(std::fs::File::create(file)?, 0, BYTES as _)?)
}

#[cfg(not(target_os = "linux"))]
fn fill(file: &Path) -> io::Result<()> {
    std::fs::write(file, vec![0; BYTES])
}

/// Tries once more, with the reserve's room, if `work` may have failed for lack of it.
pub(super) fn spend_on<T>(
    folder: &Path,
    mut work: impl FnMut() -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    match work() {
        Err(StoreError::Sqlite(error))
            if is_the_disks(&error) && std::fs::remove_file(folder.join(FILE)).is_ok() =>
        {
            work()
        }
        result => result,
    }
}

/// Whether the fault lies with the disk or the folder, and not with what the file holds.
pub(super) fn is_the_disks(error: &rusqlite::Error) -> bool {
    use ErrorCode::{CannotOpen, DiskFull, ReadOnly, SystemIoFailure};
    matches!(error.sqlite_error_code(), Some(DiskFull | SystemIoFailure | CannotOpen | ReadOnly))
}
