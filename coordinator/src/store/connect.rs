//! Connections to the file, whatever it holds.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::unistd::{AccessFlags, access};
use rusqlite::{Connection, OpenFlags};

use super::{FILE, INDEX_OF_LOG, LOG, StoreError, log_bytes};

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// The log is cut back to this when it starts again.
pub(super) const LOG_BYTES_KEPT: u64 = 64 << 20;

/// A connection that changes neither the store nor a log that it finds.
pub(super) fn for_reading(folder: &Path) -> Result<Connection, StoreError> {
    let has_log = log_bytes(folder) > 0;
    let is_shared = || [LOG, INDEX_OF_LOG].iter().all(|name| folder.join(name).exists());
    if access(folder, AccessFlags::W_OK).is_err() && !is_shared() {
        return without_locks(folder, has_log);
    }
    // The last connection that may write folds the log into the store, and removes it. A log that
    // holds something must stay, and an empty one that was made only to read must not.
    let flags =
        if has_log { OpenFlags::SQLITE_OPEN_READ_ONLY } else { OpenFlags::SQLITE_OPEN_READ_WRITE };
    let connection = open(&folder.join(FILE), flags)?;
    connection.pragma_update(None, "query_only", true)?;
    Ok(connection)
}

pub(super) fn for_writing(file: &Path) -> Result<Connection, StoreError> {
    let connection = open(file, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // There is about one transaction a second, so every one can be synced. On macOS only a full
    // sync reaches the disk.
    connection.execute_batch(&format!(
        "PRAGMA page_size = 16384; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         PRAGMA journal_size_limit = {LOG_BYTES_KEPT};"
    ))?;
    Ok(connection)
}

fn open(file: &Path, flags: OpenFlags) -> Result<Connection, StoreError> {
    // SQLite takes a name that starts with `file:` for a URI.
    let file = PathBuf::from(".").join(file);
    let connection = Connection::open_with_flags(file, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    keep_statements(&connection)?;
    Ok(connection)
}

/// Otherwise SQLite plans a statement afresh whenever it is given other values.
pub(super) fn keep_statements(connection: &Connection) -> Result<(), StoreError> {
    connection.set_prepared_statement_cache_capacity(32);
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(())
}

/// SQLite keeps its locks in a file beside the store, which a read-only folder has no place for.
/// That it is not there shows that nobody is writing.
fn without_locks(folder: &Path, has_log: bool) -> Result<Connection, StoreError> {
    let file = folder.join(FILE);
    let path = String::from_iter(file.as_os_str().as_bytes().iter().map(|at| format!("%{at:02X}")));
    let uri = format!("file:{path}?{}", if has_log { "vfs=unix-none" } else { "immutable=1" });
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(uri, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    // This keeps the log's index in memory.
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    Ok(connection)
}
