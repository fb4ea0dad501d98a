//! The store: one SQLite file in the data folder. `docs/data-folder.md` describes its format.

mod change;
mod connect;
mod folder;
mod format1;
mod format2;
mod json;
#[cfg(test)]
mod memory;
mod migrate;
mod open;
mod owner;
mod read;
mod records;
mod reserve;
#[cfg(test)]
mod tests;
mod variants;
mod write;

use std::path::{Path, PathBuf};

pub(crate) use crate::dispatch::Witness;
pub(crate) use change::{Change, PlanText, SavedRun, Submitted};
pub(crate) use folder::{make_private, warn_of_network};
#[cfg(test)]
pub(crate) use memory::MemoryStore;
pub(crate) use open::create;
pub(crate) use owner::Ownership;
pub use owner::{Owner, owner_of};
pub(crate) use read::Reader;
pub(crate) use records::{
    FailureRecord, Individuals, Kept, Overrun, PartialScores, RunKey, RunRecord, Timing,
};
pub(crate) use write::Writer;

const FILE: &str = "evoherd.db";
const LOG: &str = "evoherd.db-wal";
const INDEX_OF_LOG: &str = "evoherd.db-shm";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0} is from a newer evoherd (format {1}); it is untouched, and needs that version")]
    Newer(PathBuf, i64),
    #[error(
        "{0} is damaged or is not an evoherd store ({1}); it is untouched, so restore a backup or use another --data folder"
    )]
    Unusable(PathBuf, String),
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("{0} is locked by another program, such as sqlite3; let that finish, and try again")]
    Locked(PathBuf),
    #[error(
        "cannot migrate {0} to this release's format ({1}); it is as it was, and needs about its own size free on the disk"
    )]
    NotMigrated(PathBuf, rusqlite::Error),
    #[error("a reader keeps the store's log from being emptied, and it has reached --store-limit")]
    LogFull,
    #[error("{0}")]
    Owned(String),
    #[error("cannot use {0}: {1}")]
    Folder(PathBuf, std::io::Error),
    #[error("the thread that saves has stopped unexpectedly")]
    Stopped,
    #[error("the store failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
}

fn file(folder: &Path) -> PathBuf {
    folder.join(FILE)
}

/// Whether anything has ever been run in this folder.
pub fn exists(folder: &Path) -> bool {
    file(folder).exists() || log_bytes(folder) > 0
}

/// The length of SQLite's log, which cannot start again while a view of the store is open.
pub(crate) fn log_bytes(folder: &Path) -> u64 {
    folder.join(LOG).metadata().map_or(0, |metadata| metadata.len())
}
